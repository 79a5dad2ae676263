#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "runtime/matrix.hpp"
#include "runtime/support/event_count.hpp"

namespace tileblas {

/// Work on tiles that needs no device, for threads to share out by the chunk.
class ChunkQueue {
 public:
  using Work = std::function<void(Index chunk)>;

  explicit ChunkQueue(EventCount& has_work) : has_work_(has_work) {}

  void add(Index chunks, Work work, std::function<void()> done);

  /// Does one chunk, if any is left.
  bool help();

  /// Forgets the chunks not yet begun.
  void cancel();
  bool is_idle() const { return unfinished_chunks_ == 0; }

 private:
  struct Job {
    Index chunks = 0;
    Work work;
    std::function<void()> done;
    Index begun = 0;
    std::atomic<Index> ended = 0;
  };

  EventCount& has_work_;
  std::mutex mutex_;
  std::deque<std::shared_ptr<Job>> waiting_;
  std::atomic<Index> unfinished_chunks_ = 0;
};

}  // namespace tileblas
