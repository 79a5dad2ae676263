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
  progress_.wait(lock, [this, due = posted_.load()] { return finished_ >= due; });
}

void WorkQueue::flush_for(std::chrono::seconds longest) {
  std::unique_lock lock(mutex_);
  progress_.wait_for(lock, longest, [this, due = posted_.load()] { return finished_ >= due; });
}

void WorkQueue::serve() {
  std::unique_lock lock(mutex_);
  const auto has_work = [this] { return closing_ || !jobs_.empty(); };
  const auto run = [&](const std::function<void()>& job) {
    lock.unlock();
    job();
    lock.lock();
    ++finished_;
    progress_.notify_all();
  };
  while (true) {
    if (when_idle_.job && !wake_.wait_for(lock, when_idle_.delay, has_work)) {
      ++posted_;
      run(when_idle_.job);
    } else {
      wake_.wait(lock, has_work);
    }
    if (jobs_.empty()) break;
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    run(job);
    if (!jobs_.empty() || when_idle_.spinning.count() == 0) continue;
    const std::size_t seen = posted_;
    lock.unlock();
    spin_until([&] { return posted_ != seen; }, when_idle_.spinning);
    lock.lock();
  }
  running_ = false;
}

}  // namespace tileblas
