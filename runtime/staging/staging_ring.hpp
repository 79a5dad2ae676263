#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/device.hpp"
#include "runtime/support/event_count.hpp"

namespace tileblas {

/// Carries tiles one way over a device's link, through a ring of pinned bays. Each bay in turn is
///
///   up:     packed by the threads, then copied by the device;
///   down:   copied by the device, then unpacked by the threads.
///
/// A bay is one copy for the device, but several chunks for the threads, so that a tile's first
/// bytes leave soon and its last are soon in place. The conveyor has no thread of its own.
class Conveyor {
 public:
  struct Transfer {
    Matrix on_device;
    /// Packs or unpacks one chunk. It is called on several threads at once.
    std::function<void(Index chunk, Matrix staged)> handle;
    /// In place of `handle`: starts one copy of the whole tile, which needs only a bay's fence.
    std::function<Status(Fence&)> bypass;
    std::function<void(Status)> done;
  };

  /// `has_work` rings whenever there is something new to `advance` or `help` with.
  Conveyor(Device& device, Link link, Index bays, Index bay_bytes, Bell& has_work);

  void add(Transfer transfer);

  /// Starts and polls the device's copies. One thread at a time gets in, and if it is told `true`,
  /// it must come back soon.
  bool advance();

  /// Packs or unpacks one chunk, if any is ready.
  bool help();

  /// Forgets what is not yet in a bay.
  void cancel();
  bool is_idle() const { return backlog_ == 0; }

 private:
  enum class Stage : std::uint8_t { threads, device };

  struct Bay {
    std::byte* memory = nullptr;
    std::unique_ptr<Fence> fence;
    std::shared_ptr<const Transfer> transfer;
    Index first_chunk = 0;
    Index chunks = 0;
    Status status;
    std::atomic<Index> turns_left = 0;
  };

  Bay& bay_at(Index count) { return bays_[count % std::ssize(bays_)]; }
  bool open(Bay& bay);
  void begin(Bay& bay, Stage stage);
  Status start_copy(const Bay& bay);
  bool has_ended(Bay& bay, Stage stage);
  void fail(Bay& bay, Status status);
  void close(Bay& bay);

  Device& device_;
  Link link_;
  Index chunks_per_bay_;
  Bell& has_work_;
  Buffer ring_;
  std::vector<Bay> bays_;
  std::atomic<Index> backlog_ = 0;  ///< Waiting transfers and open bays.

  std::mutex waiting_mutex_;
  std::deque<std::shared_ptr<const Transfer>> waiting_;
  Index next_chunk_ = 0;  ///< Of the first that waits.

  // For the thread that advances. The counts are of bays, since the start.
  std::atomic_flag is_advancing_;
  Index opened_ = 0;
  Index halfway_ = 0;
  Index closed_ = 0;
  Status outcome_;  ///< Of the transfer whose bays are closing.

  // Every bay offers `chunks_per_bay_` turns, even if it is not full, so a turn's number tells both
  // its bay and its chunk, and taking one needs no lock.
  std::atomic<Index> turns_offered_ = 0;
  std::atomic<Index> turns_taken_ = 0;
};

}  // namespace tileblas
