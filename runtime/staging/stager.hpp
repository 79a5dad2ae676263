#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "runtime/staging/chunk_queue.hpp"
#include "runtime/staging/staging_ring.hpp"

namespace tileblas {

/// The threads that move tiles between ordinary host memory and one device.
///
/// A device copies pageable memory at a tenth of its link's rate, and pinning the caller's arrays
/// costs more than copying them. So tiles pass through a little memory that stays pinned.
class Stager {
 public:
  /// Called on a staging thread, unless the tile is cancelled. It must not throw, nor call the
  /// stager.
  using Done = std::function<void(Status)>;
  /// Called with each chunk of a download as it arrives, on several threads at once.
  using Deliver = std::function<void(Index chunk, ConstMatrix values)>;

  Stager(Device& device, int threads);
  Stager(const Stager&) = delete;
  Stager& operator=(const Stager&) = delete;
  ~Stager();

  /// Whether the program has pinned a tile, and the device does well to copy it where it lies.
  bool needs_no_staging(ConstMatrix on_host);

  void upload(ConstMatrix from, Matrix to, Done done);
  void download(Matrix from, Deliver deliver, Done done);
  /// For a tile that needs no staging.
  void download(Matrix from, Matrix to, Done done);
  /// As `download`, for a tile that is in host memory already. It cannot fail, nor be cancelled.
  void unload(Matrix docked, Deliver deliver, Done done);
  /// Work that is worth doing only on threads that have nothing to copy.
  void when_idle(Index chunks, Chores::Work work);

  /// Forgets the work not yet begun, waits for the rest, and sends the threads to sleep.
  void cancel();

 private:
  void work(bool is_kept_for_uploads);
  void rest(Bell::Count heard);
  bool is_idle() const;
  void stop();

  Device& device_;
  bool is_short_handed_;
  Bell has_work_;
  Conveyor uploads_;
  Conveyor downloads_;
  Chores unloads_{has_work_};
  Chores odd_jobs_{has_work_};
  std::atomic<bool> expects_work_ = false;
  std::atomic<bool> closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace tileblas
