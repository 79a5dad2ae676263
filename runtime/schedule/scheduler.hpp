#pragma once

#include <deque>
#include <span>
#include <vector>

#include "runtime/schedule/pipeline.hpp"

namespace tileblas {

/// Decides what every device does, and when. It is a deterministic state machine with no threads,
/// clocks or devices of its own: commands come out, and go back in, in any order, once done.
///
/// Each device has a `Pipeline`. This class does what involves two of them: it turns fetches into
/// copies from peers, holds back those of results that are not ready, and moves tasks from devices
/// that lag to those that run out.
class Scheduler {
 public:
  Scheduler(const TileProgram& program, const Tasks& tasks, std::vector<DevicePlan> plans);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// The commands that can start now, valid until the next call.
  std::span<const Command> issue();
  void complete(const Command& command);

  /// Whether every task is committed. Work that was given up may still be in flight.
  bool finished() const { return uncommitted_ == 0; }
  CacheCounts cache_counts(int device) const { return pipelines_[device].cache_counts(); }
  std::vector<CachedTile> constant_tiles(int device) const {
    return pipelines_[device].constant_tiles();
  }

 private:
  void steal_for(Pipeline& thief);
  void start_pieces(int device);
  bool find_source(Fetch fetch, bool may_follow_a_peer);
  std::optional<Place> find_peer(const Fetch& fetch) const;
  bool has_arrived(Place place) const { return !pipelines_[place.device].is_arriving(place.slot); }

  const TileProgram& program_;
  std::vector<DevicePlan> plans_;
  CommitOrder order_;
  bool may_steal_;
  std::vector<Pipeline> pipelines_;
  Index uncommitted_;

  std::vector<Fetch> relayed_;  ///< From peers, not yet issued: the peer may still be receiving.
  std::vector<Fetch> unready_;  ///< Of results that neither the host nor a peer has yet.
  /// Likewise for pieces, by device. They are many, so they start in their order.
  std::vector<std::deque<Fetch>> pieces_;
  bool relays_may_start_ = false;
  std::vector<int> loans_;  ///< By device, the copies from it that are not done.
  std::vector<Command> wanted_;
  std::vector<Command> commands_;
};

}  // namespace tileblas
