#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "frontend/keeping/keeper.hpp"
#include "frontend/settings/live_settings.hpp"
#include "frontend/state/lifecycle.hpp"
#include "frontend/telemetry/telemetry.hpp"
#include "runtime/devices/cuda/loader.hpp"
#include "runtime/engine/engine.hpp"

namespace tileblas {

using DeviceList = std::vector<DeviceSpec>;

/// Finds the devices that the settings select, and runs calls on them. Safe from any thread.
class Offloader {
 public:
  /// Exit handlers run last to first, and ours must stop the devices before CUDA's own tear it
  /// down. So `renew_exit_handler` is called after each step in which CUDA may have added one.
  Offloader(const LiveSettings& settings, Lifecycle& lifecycle, Telemetry& telemetry,
            void (*renew_exit_handler)());

  /// Looks for them the first time, and after `forget_devices`.
  std::shared_ptr<const DeviceList> devices();
  void forget_devices() noexcept;

  /// Uses the devices that were last found. Unless the route is `offloaded`, the CPU must make the
  /// call.
  Route run(const Description& call, CpuKernel cpu_kernel, Keeping* keeping = nullptr,
            bool wants_card_alone = false);

  /// It may open the devices that were last found.
  Clearance prepare_for_watching();

  bool is_warm() const { return engine_.is_warm(); }
  /// Whether our threads are starting CUDA or running a call.
  bool is_busy() const { return is_starting_cuda_ || calls_in_flight_ > 0; }
  Engine& engine() { return engine_; }

  /// Returns when none of our threads will use CUDA again.
  void shut_down();

 private:
  Route run(const Description& call, const Problem& problem);
  std::optional<Cuda> wait_for_cuda(std::chrono::seconds timeout);
  Cuda start_cuda();
  std::shared_ptr<const DeviceList> find_devices(const Settings& settings, const Cuda& cuda,
                                                 int changes);
  void instrument(DeviceSpec& spec);

  const LiveSettings& settings_;
  Lifecycle& lifecycle_;
  Telemetry& telemetry_;
  void (*renew_exit_handler_)();
  Engine engine_;
  std::atomic<int> calls_in_flight_ = 0;
  std::atomic<bool> is_starting_cuda_ = false;

  std::mutex mutex_;
  std::shared_ptr<const DeviceList> selection_;
  int changes_ = 0;  ///< Counts `forget_devices`, so that a search that it overtakes is not kept.
  std::shared_future<Cuda> cuda_;
  std::chrono::steady_clock::time_point cuda_deadline_;
  std::set<std::string> ever_opened_;
  /// Searches run here, since CUDA is never used on the program's threads.
  WorkQueue searcher_{"tileblas-find", {std::chrono::milliseconds(0), [] {}}};
};

}  // namespace tileblas
