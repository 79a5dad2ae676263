#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/engine/active_device.hpp"
#include "runtime/engine/device_stats.hpp"
#include "runtime/engine/lane_queue.hpp"
#include "runtime/engine/ledger.hpp"
#include "runtime/schedule/scheduler.hpp"
#include "runtime/schedule/tiling.hpp"

namespace tileblas {

/// One attempt at some tasks: carries out a scheduler's commands until all are committed or a
/// device fails. Recovery is simply another round, on the tasks that the ledger still lacks.
class Round {
 public:
  struct Failure {
    int device = 0;
    std::optional<int> peer;  ///< If it was copying from another device.
    Status status;
  };

  /// There is one plan for each device. `kept` may be null.
  Round(const Tiling& tiling, CpuKernel cpu_kernel, const Tasks& tasks, Ledger& ledger,
        std::span<ActiveDevice* const> devices, std::vector<DevicePlan> plans,
        const KeptOperand* kept);
  Round(const Round&) = delete;
  Round& operator=(const Round&) = delete;
  ~Round();

  /// Also returns, with no failure, soon after `interrupted` is set.
  std::optional<Failure> run(const std::atomic<bool>& interrupted);

  /// Of the last in-place result. Any but `write` has ended the round.
  TileProgram::Acceptance acceptance() const { return acceptance_; }
  DeviceStats stats(int device) const;
  std::vector<CachedTile> constant_tiles(int device) const {
    return scheduler_.constant_tiles(device);
  }

 private:
  /// One of the operations that a command takes. They end in order, so the last completes it.
  struct Part {
    Command command;
    bool is_last = true;
  };

  struct Member {
    ActiveDevice* active = nullptr;
    /// Each queue's operations finish in order, and each has a fence.
    std::array<std::deque<Part>, ActiveDevice::polled_queues> in_flight;
    std::array<LaneQueue, compute_lanes> lanes;
    DeviceStats stats;
  };

  struct Staged {
    Part part;
    Status status;
  };

  void start_commands();
  void end_emulation_if_refused();
  void start_faulting_in();
  void start(const Fetch& fetch);
  void start(const Pack& pack);
  void start(const Compute& compute);
  void start(const Download& download);
  void start(const Commit& commit);
  void write_back(const Commit& commit);
  void copy(const Part& part, Link link, ConstMatrix from, Matrix to);
  void feed_lane(Member& member, int lane);
  EmulationMemory memory_for(const Compute& compute) const;
  std::byte* planes_at(int device, Slot slot) const;
  Gathering gathering(int device, Slot slot, TileId tile) const;
  Note* notes_at(int device, Slot slot) const;
  Stager::Deliver to_ledger(Task task);
  Matrix on_device(int device, Slot slot, ConstMatrix tile) const;
  Stager::Done when_staged(const Part& part);

  template <class Start>
  void enqueue(const Part& part, int queue, Start start_on_device);

  bool has_anything_to_poll() const;
  bool poll_queues();
  bool collect_staged();
  bool succeeded(const Part& part, Status status);

  const TileProgram& program_;
  std::optional<emulation::Plan> emulation_;
  bool is_refused_;
  CpuKernel cpu_kernel_;
  Ledger& ledger_;
  KeptOperand kept_;
  Scheduler scheduler_;
  std::vector<Member> members_;
  std::optional<Failure> failure_;
  TileProgram::Acceptance acceptance_ = TileProgram::Acceptance::write;

  EventCount has_staged_;
  EventCount::Count collected_ = 0;
  std::mutex mutex_;
  std::vector<Staged> staged_;
  std::size_t transfers_in_flight_ = 0;
};

}  // namespace tileblas
