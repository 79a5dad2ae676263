#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "frontend/routing/cost_model.hpp"
#include "runtime/engine/config.hpp"

namespace tileblas {

/// The process's cost model, fitted to its cores and devices. Safe from any thread.
class Advisor {
 public:
  Route decide(const Call& call, bool gpus_are_open);
  void observe(const Call& call, Route route, std::chrono::duration<double> time) noexcept;

  /// Until the devices are known, one good GPU is assumed.
  bool knows_devices() const { return devices_ != Devices::unknown; }
  void meet_devices(std::span<const DeviceSpec> specs);
  void forget_devices();

  /// Why the GPUs that were just met should not get the call after all, if they should not.
  Route reconsider(const Call& call);

  /// The predictions, for the log.
  std::string explain(const Call& call);

 private:
  enum class Devices : std::uint8_t { unknown, no_gpu, gpus };

  CostModel& model();

  std::mutex mutex_;
  std::optional<CostModel> model_;
  std::atomic<Devices> devices_ = Devices::unknown;
};

}  // namespace tileblas
