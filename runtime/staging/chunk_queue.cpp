#include "runtime/staging/chunk_queue.hpp"

#include <utility>

namespace tileblas {

void ChunkQueue::add(Index chunks, Work work, std::function<void()> done) {
  auto job = std::make_shared<Job>();
  job->chunks = chunks;
  job->work = std::move(work);
  job->done = std::move(done);
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(job));
    unfinished_chunks_ += chunks;
  }
  has_work_.notify();
}

bool ChunkQueue::help() {
  if (is_idle()) return false;
  std::unique_lock lock(mutex_);
  if (waiting_.empty()) return false;
  const std::shared_ptr<Job> job = waiting_.front();
  const Index chunk = job->begun++;
  if (job->begun == job->chunks) waiting_.pop_front();
  lock.unlock();

  job->work(chunk);
  if (++job->ended == job->chunks) job->done();
  --unfinished_chunks_;
  return true;
}

void ChunkQueue::cancel() {
  const std::scoped_lock lock(mutex_);
  for (const auto& job : waiting_) unfinished_chunks_ -= job->chunks - job->begun;
  waiting_.clear();
}

}  // namespace tileblas
