#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "runtime/engine/execution.hpp"
#include "runtime/support/work_queue.hpp"

namespace tileblas {

/// A thread that is stuck in a GPU's driver must not keep the process from ending.
inline constexpr std::chrono::seconds longest_wait_at_exit{30};

/// Runs problems on the devices, one at a time, on a thread that exists only while they are open.
/// Safe from any thread.
///
/// Only the engine's threads ever talk to a device. The caller's thread just waits, so its CUDA
/// context, its last error and its floating-point flags stay as they were.
class Engine {
 public:
  explicit Engine(EngineConfig config);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() { release(); }

  /// Replaces the devices, after the calls in progress. It opens none.
  void select(const std::vector<DeviceSpec>& specs);

  /// `opening` gets the time that went on opening devices and loading their libraries.
  Outcome run(const Problem& problem, const Tuning& tuning,
              std::chrono::nanoseconds* opening = nullptr) noexcept;

  /// Opens every device, and gives why host memory must not be watched beside them, or null.
  const char* open_for_watching(std::optional<MemoryCap> cap) noexcept;

  /// Whether a call would find the devices open.
  bool is_warm() const { return is_warm_; }

  /// Closes every device, after the calls in progress. The next call opens them again.
  void release();
  /// The same without waiting. If it fails, the devices still close once they are idle.
  void release_soon() noexcept;

  /// Frees what the devices keep of a version that has ended. If that fails, it ages out.
  void drop_soon(Version version) noexcept;

  /// Stops using the devices for good, as the process exits.
  void shut_down();

  auto with_stats(auto use) const { return pool_.with_stats(use); }
  void reset_stats() { pool_.reset_stats(); }

 private:
  void close_devices();
  void use_cap(std::optional<MemoryCap> cap);
  void do_soon(auto job) noexcept;

  EngineConfig config_;
  DevicePool pool_;
  std::optional<MemoryCap> cap_;  ///< That the open devices' memory was taken under.
  std::atomic<bool> is_shut_down_ = false;
  std::atomic<bool> is_warm_ = false;
  WorkQueue thread_;
};

}  // namespace tileblas
