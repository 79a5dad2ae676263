#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <span>

#include "frontend/routing/cost_model.hpp"
#include "runtime/engine/config.hpp"

namespace tileblas {

/// The process's cost model, with its cores, its devices and a clock. Safe from any thread.
class Advisor {
 public:
  /// `cpu_function` is what the call goes to if it stays on the CPU.
  Advice advise(const Description& call, const void* cpu_function, bool gpus_are_open);
  /// The same, for a call whose route is not ours to choose.
  Advice foresee(const Description& call, const void* cpu_function);
  void withdraw(Advice& advice) noexcept;
  void leave_queue(Advice& advice, std::chrono::duration<double> starting) noexcept;
  void learn(const Advice& advice, Route route, std::optional<double> seconds) noexcept;

  /// Until the devices are known, one good GPU is assumed.
  bool knows_devices() const { return devices_ != Devices::unknown; }
  bool may_have_gpus() const { return devices_ == Devices::unknown || devices_ == Devices::gpus; }
  bool may_have_devices() const { return devices_ != Devices::none; }
  void meet_devices(std::span<const DeviceSpec> specs);
  void forget_devices() noexcept;

 private:
  enum class Devices : std::uint8_t { unknown, none, hosts, gpus };

  CostModel& model();

  std::mutex mutex_;
  int cores_ = 1;
  std::optional<CostModel> model_;
  std::atomic<Devices> devices_ = Devices::unknown;
};

}  // namespace tileblas
