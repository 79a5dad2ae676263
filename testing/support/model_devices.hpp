#pragma once

#include <bitset>
#include <map>
#include <vector>

#include "runtime/schedule/scheduler.hpp"
#include "testing/support/reference.hpp"

namespace tileblas::test {

/// Plays the devices' part for a scheduler, finishing commands in a random order, and throws at
/// anything that would corrupt a result on real ones. It tracks what each slot holds by itself.
class ModelDevices {
 public:
  /// The program's other tasks count as committed.
  ModelDevices(const TileProgram& program, const Tasks& tasks,
               const std::vector<DevicePlan>& plans);

  /// Runs `scheduler` to its end. The commands of device `slow` tend to finish late.
  void drive(Scheduler& scheduler, Random& random, int slow);

  /// Whether a step could now read that part from that slot.
  bool holds(Place place, Input input) const;

  const std::vector<Task>& commits() const { return commits_; }
  Index host_fetches() const { return host_fetches_; }
  Index peer_fetches() const { return peer_fetches_; }
  /// How many fetches added to what a slot held.
  Index extensions() const { return extensions_; }
  /// How many tasks were started a second time, on another device.
  Index restarts() const { return starts_ - std::ssize(commits_); }
  /// A hash of every command, in the order of issue.
  std::size_t fingerprint() const { return fingerprint_; }

 private:
  /// Places along a tile.
  using Places = std::bitset<64>;

  struct SlotState {
    enum Content { nothing, input, accumulator };
    Content content = nothing;
    TileId tile = 0;
    Places arrived;
    bool has_notes = false;
    bool is_packed = false;
    Task task;
    Index steps_started = 0;
    Index steps_done = 0;
    int lane = 0;
    std::vector<Places> uses;  ///< What each command in flight reads or writes.

    void end_use(Places places);
  };

  struct ResultBuffer {
    Task task;
    bool is_full = false;
  };

  /// An output tile in the caller's memory, where its result replaces its old values.
  struct HostTile {
    enum Phase { old, being_written, written };
    Task task;
    Phase phase = written;
    int readers = 0;
  };

  static Places places_of(Range part);
  /// A deep input has a place for each of its pieces.
  static Places target_of(const Fetch& fetch);
  HostTile* host_tile(ConstMatrix tile);
  SlotState& at(int device, Slot slot) { return slots_.at(device).at(slot); }
  SlotState& overwrite(int device, Slot slot);
  void read_sum(Place place, Task task);
  void start(const Fetch& fetch);
  void read_source(const Fetch& fetch);
  void start(const Pack& pack);
  void start(const Compute& compute);
  void start(const Download& download);
  void start(const Commit& commit);
  void finish(const Fetch& fetch);
  void finish(const Pack& pack);
  void finish(const Compute& compute);
  void finish(const Download& download);
  void finish(const Commit& commit);
  void require_enough_fences() const;
  Command take_any(Random& random, int slow);

  const TileProgram& program_;
  std::vector<DevicePlan> plans_;
  std::vector<std::vector<SlotState>> slots_;
  std::map<const std::byte*, HostTile> outputs_;
  std::map<std::pair<int, int>, ResultBuffer> taken_result_buffers_;
  std::vector<Command> in_flight_;
  std::vector<Task> commits_;
  Index host_fetches_ = 0;
  Index peer_fetches_ = 0;
  Index extensions_ = 0;
  Index starts_ = 0;
  std::size_t fingerprint_ = 0;
};

}  // namespace tileblas::test
