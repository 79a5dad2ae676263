#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "runtime/support/signals.hpp"
#include "runtime/support/spinning.hpp"

namespace tileblas {

/// A thread that runs jobs in the order they were posted, and sleeps when it has none.
class WorkQueue {
 public:
  /// When the queue has stood empty for `delay`, it runs `job` and its thread ends, so that it
  /// cannot keep a process alive. The next job starts another.
  struct IdleJob {
    std::chrono::milliseconds delay;
    std::function<void()> job;
    std::chrono::microseconds spinning{};  ///< After each other job, before it sleeps.
  };

  /// Starts its thread at once, and keeps it.
  WorkQueue();
  /// Starts its thread at the first job.
  WorkQueue(const char* name, IdleJob when_idle) : name_(name), when_idle_(std::move(when_idle)) {}
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;
  /// Finishes the jobs that are left.
  ~WorkQueue();

  /// `job` must not throw.
  void post(std::function<void()> job);

  /// Queues `job`, for a caller that wants what it returns or throws.
  template <class Job>
  auto submit(Job job) {
    auto task = std::make_shared<std::packaged_task<decltype(job())()>>(std::move(job));
    post([task] { (*task)(); });
    // Last, since a task that has a future and is never run allocates in its destructor.
    return task->get_future();
  }

  /// Also waits for it, and takes the program's signals meanwhile. It sleeps only after `spinning`.
  template <class Job>
  auto call(Job job, std::chrono::microseconds spinning = {}) {
    auto result = submit(std::move(job));
    {
      const SignalsAllowed while_waiting;
      spin_until(
          [&] { return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready; },
          spinning);
      result.wait();
    }
    return result.get();
  }

  /// False before the first job, and after the idle job.
  bool is_running();

  /// Returns when the jobs posted so far have run.
  void flush();
  void flush_for(std::chrono::seconds longest);

 private:
  void start();
  void serve();

  const char* name_;
  IdleJob when_idle_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::condition_variable progress_;
  std::deque<std::function<void()>> jobs_;
  std::atomic<std::size_t> posted_ = 0;
  std::size_t finished_ = 0;
  bool running_ = false;
  bool closing_ = false;
  std::jthread thread_;
};

}  // namespace tileblas
