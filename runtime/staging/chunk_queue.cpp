#include "runtime/staging/chunk_queue.hpp"

#include <utility>

namespace tileblas {

void Chores::add(Index chunks, Work work, std::function<void()> done) {
  auto chore = std::make_shared<Chore>();
  chore->chunks = chunks;
  chore->work = std::move(work);
  chore->done = std::move(done);
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(chore));
    unfinished_chunks_ += chunks;
  }
  has_work_.ring();
}

bool Chores::help() {
  if (is_idle()) return false;
  std::unique_lock lock(mutex_);
  if (waiting_.empty()) return false;
  const std::shared_ptr<Chore> chore = waiting_.front();
  const Index chunk = chore->begun++;
  if (chore->begun == chore->chunks) waiting_.pop_front();
  lock.unlock();

  chore->work(chunk);
  if (++chore->ended == chore->chunks) chore->done();
  --unfinished_chunks_;
  return true;
}

void Chores::cancel() {
  const std::scoped_lock lock(mutex_);
  for (const auto& chore : waiting_) unfinished_chunks_ -= chore->chunks - chore->begun;
  waiting_.clear();
}

}  // namespace tileblas
