#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace tileblas {

/// Tells threads that there is news. One notes `rings()`, looks for work, and waits if it found
/// none: whatever rang meanwhile is not missed.
class Bell {
 public:
  using Count = std::uint64_t;

  Count rings() const { return rings_; }

  void ring() {
    {
      const std::scoped_lock lock(mutex_);
      ++rings_;
    }
    has_rung_.notify_all();
  }

  void wait(Count heard) {
    if (rings_ != heard) return;
    std::unique_lock lock(mutex_);
    has_rung_.wait(lock, [&] { return rings_ != heard; });
  }

  void wait_for(Count heard, std::chrono::microseconds longest) {
    std::unique_lock lock(mutex_);
    has_rung_.wait_for(lock, longest, [&] { return rings_ != heard; });
  }

 private:
  std::atomic<Count> rings_ = 0;
  std::mutex mutex_;
  std::condition_variable has_rung_;
};

}  // namespace tileblas
