#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace tileblas {

/// Lets a thread sleep until there is new work. It reads `count()`, looks for work, and waits if it
/// found none. A `notify` in between is not missed, since it has changed the count.
class EventCount {
 public:
  using Count = std::uint64_t;

  Count count() const { return count_; }

  void notify() {
    {
      const std::scoped_lock lock(mutex_);
      ++count_;
    }
    changed_.notify_all();
  }

  void wait(Count seen) {
    if (count_ != seen) return;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return count_ != seen; });
  }

  void wait_for(Count seen, std::chrono::microseconds longest) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, longest, [&] { return count_ != seen; });
  }

 private:
  std::atomic<Count> count_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace tileblas
