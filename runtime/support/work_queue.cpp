#include "runtime/support/work_queue.hpp"

#include "runtime/support/thread.hpp"

namespace tileblas {

WorkQueue::WorkQueue() : name_("tileblas-queue"), when_idle_() {
  const std::scoped_lock lock(mutex_);
  start();
}

void WorkQueue::start() {
  // If ours was the last thread of the process, it is now running the exit handlers.
  if (thread_.get_id() == std::this_thread::get_id()) thread_.detach();
  thread_ = start_thread(name_, [this] { serve(); });
  running_ = true;
}

WorkQueue::~WorkQueue() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  wake_.notify_one();
}

void WorkQueue::post(std::function<void()> job) {
  const std::scoped_lock lock(mutex_);
  if (!running_) start();
  jobs_.push_back(std::move(job));
  ++posted_;
  wake_.notify_one();
}

bool WorkQueue::is_running() {
  const std::scoped_lock lock(mutex_);
  return running_;
}

void WorkQueue::flush() {
  std::unique_lock lock(mutex_);
  progress_.wait(lock, [this, due = posted_] { return finished_ >= due; });
}

void WorkQueue::serve() {
  std::unique_lock lock(mutex_);
  const auto has_work = [this] { return closing_ || !jobs_.empty(); };
  bool ran_idle_job = false;
  while (!ran_idle_job || !jobs_.empty()) {
    ran_idle_job = when_idle_.job && !wake_.wait_for(lock, when_idle_.delay, has_work);
    if (ran_idle_job) {
      jobs_.push_back(when_idle_.job);
      ++posted_;
    }
    wake_.wait(lock, has_work);
    if (jobs_.empty()) break;
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
    lock.lock();
    ++finished_;
    progress_.notify_all();
  }
  running_ = false;
}

}  // namespace tileblas
