#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "runtime/engine/config.hpp"
#include "runtime/engine/device_pool.hpp"
#include "runtime/engine/ledger.hpp"
#include "runtime/engine/round.hpp"
#include "runtime/schedule/tiling.hpp"
#include "runtime/support/work_queue.hpp"

namespace tileblas {

/// With any outcome but `done`, the output is untouched and the call is still to be made.
enum class Outcome : std::uint8_t { done, no_device, no_memory, failed, shut_down };

/// Runs problems on the devices, one at a time. Safe from any thread.
///
/// Only the engine's threads ever talk to a device. The caller's thread just waits, so its CUDA
/// context, its last error and its floating-point flags stay as they were.
class Engine {
 public:
  explicit Engine(EngineConfig config);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() { release(); }

  Outcome run(const Problem& problem) noexcept;

  /// Finds the devices, without opening any.
  void find_devices();
  /// Whether a call would find them started.
  bool is_warm() const { return is_warm_; }

  /// Closes every device, after the calls in progress. The next call opens them again.
  void release();

  /// These two take effect after the calls that have begun, and do not wait for them.
  void retune(std::optional<MemoryCap> memory, std::optional<Index> tile_edge, bool peer_copies);
  /// Closes every device. The next call finds them anew.
  void forget_devices();

  /// Stops using the devices for good, as the process exits.
  void shut_down();

  std::vector<DeviceStats> stats() const { return pool_.stats(); }
  void reset_stats() { pool_.reset_stats(); }

 private:
  /// How far a call has come.
  struct Progress {
    std::optional<Tiling> tiling;
    std::optional<Ledger> ledger;
  };

  /// A device that takes part in the current call.
  struct Member {
    DevicePool::Id id = 0;
    Index budget = 0;
  };

  struct Crew {
    std::vector<Member> members;
    std::vector<DevicePool::Id> reserves;  ///< Not yet opened for this call; the best first.
  };

  Outcome conduct(const Problem& problem, Progress& progress);
  std::optional<Tiling> cut(const Problem& problem, Crew& crew);
  void recruit(Crew& crew, Index wanted, Index least_budget);
  void run_round(const TileProgram& program, const Tasks& tasks, Ledger& ledger, Crew& crew);
  void recover(Crew& crew, const Round::Failure& failure);
  void dismiss(Crew& crew, int member, const DeviceError& error);
  DevicePlan plan_for(int member, std::span<const Member> working);
  void enrol_devices();
  void close_devices();

  EngineConfig config_;
  DevicePool pool_;
  int enrolled_selection_ = -1;
  bool warned_of_memory_ = false;

  std::atomic<bool> is_shut_down_ = false;
  std::atomic<bool> is_warm_ = false;
  /// The selection that found no device, if any. A call then need not wake the conductor.
  std::atomic<int> empty_selection_ = -1;
  std::atomic<int> selection_ = 0;

  WorkQueue conductor_;
};

}  // namespace tileblas
