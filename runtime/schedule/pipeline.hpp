#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "runtime/schedule/blocks.hpp"
#include "runtime/schedule/command.hpp"
#include "runtime/schedule/commit_order.hpp"
#include "runtime/schedule/job_queue.hpp"
#include "runtime/schedule/tile_cache.hpp"

namespace tileblas {

struct CacheCounts {
  Index hits = 0;
  Index misses = 0;
  Index evictions = 0;
};

/// The schedule of one device. Every step passes through three states:
///
///   admitted   its accumulator and inputs hold slots, and missing inputs are being fetched;
///   launched   its inputs have arrived, and it is queued behind the task's previous step;
///   finished   its inputs are released. After the last step, the accumulator is committed.
///
/// Admission goes through a block in the order that `layer_order` gives, as far ahead as the cache
/// allows. An admitted step has all the slots that it needs, and a block always leaves room for one
/// step's inputs. What is admitted before a step reads only results that come before it. So the
/// pipeline cannot deadlock.
///
/// A result that later tasks read becomes their input where it lies, and "arrives" when its last
/// step finishes.
class Pipeline {
 public:
  Pipeline(const TileProgram& program, CommitOrder& order, int device, const DevicePlan& plan,
           const Tasks& share);

  /// Appends every command that can start now.
  void issue(std::vector<Command>& commands);

  void complete(const Fetch& fetch);
  void complete(const Pack& pack) { arrive(pack.slot); }
  void complete(const Compute& compute);
  void complete(const Download& download);
  void complete(const Commit& commit);

  CacheCounts cache_counts() const { return {hits_, misses_, cache_.evictions()}; }

  /// Once all is done: the tiles that the next pass can use.
  std::vector<CachedTile> constant_tiles() const;

  // For peers: a lent slot keeps its tile until it is taken back.
  std::optional<Slot> find(Input input) const;
  bool is_arriving(Slot slot) const {
    return slots_[slot].fetches > 0 || slots_[slot].is_being_computed;
  }
  void lend(Slot slot) { cache_.acquire(slot); }
  void take_back(Slot slot);

  // For work stealing.
  double work_done() const { return work_done_; }
  double work_left() const { return work_left_; }
  bool has_admitted_all() const {
    return admitting_.empty() && next_unopened_ == std::ssize(jobs_);
  }
  /// What this device can best do without: the task of its original share that would finish last,
  /// or what is left of that task's chain. Nothing if it is too late, or not now.
  Tasks spare_tasks();
  /// Drops `spare_tasks()` and their progress. Whoever takes them starts again, so that each sum
  /// keeps its order.
  void give_up_spare_tasks();
  void take_on(const Tasks& tasks);

 private:
  /// A task's progress on this device.
  struct Job {
    Task task;
    Index block = 0;
    LayerOrder order;
    double step_work = 0;
    bool given_up = false;
    Index steps = 0;
    Index admitted = 0;
    Index launched = 0;
    Index finished = 0;
    Slot accumulator = 0;
    int result_buffer = 0;
    int lane = 0;  ///< Binding only while steps are in flight.
  };

  struct SlotState {
    Range held;       ///< Once it has arrived.
    int fetches = 0;  ///< All of a deep input's pieces count as one.
    Index pieces_left = 0;
    bool is_gathered = false;
    bool is_being_computed = false;
    std::vector<JobId> waiting;  ///< For the input to arrive.
    JobId accumulating = 0;
  };

  Priority admission_priority(JobId id) const;
  Priority launch_priority(JobId id) const;
  bool has_room_for(const Job& job, const Inputs& inputs) const;
  bool admit_next(std::vector<Command>& commands);
  void acquire_inputs(const Inputs& inputs, std::vector<Command>& commands);
  void fetch(Slot slot, Input input, bool is_first, std::vector<Command>& commands);
  /// Fetches a tile piece by piece, if it has pieces.
  bool gather(Slot slot, TileId tile, std::vector<Command>& commands);
  void hold_pieces(std::span<Command> fetches);
  void await_inputs(JobId id);
  void arrive(Slot slot);
  void wake_readers(Slot slot);
  void launch_next(int lane, std::vector<Command>& commands);
  void finish_if_done(JobId id);
  void start_commits(std::vector<Command>& commands);

  std::deque<JobId> spare_jobs();
  template <class Visit>
  void for_each_input_ahead(const Job& job, Visit visit) const;
  void give_up(JobId id);

  const TileProgram& program_;
  CommitOrder& order_;
  int device_;
  int lane_depth_;
  TileCache cache_;
  std::vector<SlotState> slots_;

  std::vector<Job> jobs_;
  Index blocks_ = 0;
  JobId next_unopened_ = 0;
  JobQueue admitting_;        ///< The open block's jobs that have steps left.
  JobQueue ready_;            ///< Jobs whose next step has its inputs.
  std::vector<Pack> packs_;   ///< Not yet issued.
  std::set<JobId> computed_;  ///< Not yet on their way to the host.
  std::set<JobId> downloaded_;
  std::map<Index, std::deque<JobId>> chains_;  ///< In place: the uncommitted jobs, by column.
  std::vector<int> free_result_buffers_;
  JobId spare_end_ = 0;  ///< No job from here on can be given up.
  bool has_changed_ = false;

  int fetches_in_flight_ = 0;
  std::array<int, compute_lanes> lane_load_{};
  Index hits_ = 0;
  Index misses_ = 0;
  double work_done_ = 0;
  double work_left_ = 0;
};

}  // namespace tileblas
