#include "runtime/staging/staging_ring.hpp"

#include <utility>

#include "runtime/device_error.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

Index chunk_pitch(ConstMatrix on_device) {
  return columns_per_chunk(on_device) * on_device.pitch();
}

}  // namespace

Conveyor::Conveyor(Device& device, Link link, Index bays, Index bay_bytes, Bell& has_work)
    : device_(device),
      link_(link),
      chunks_per_bay_(bay_bytes / chunk_bytes),
      has_work_(has_work),
      ring_(check(device.allocate(MemoryKind::staging, bays * bay_bytes))),
      bays_(bays) {
  for (Index i = 0; i < bays; ++i) {
    bays_[i].memory = ring_.get() + i * bay_bytes;
    bays_[i].fence = check(device.make_fence(Timing::off));
  }
}

void Conveyor::add(Transfer transfer) {
  auto shared = std::make_shared<const Transfer>(std::move(transfer));
  {
    const std::scoped_lock lock(waiting_mutex_);
    waiting_.push_back(std::move(shared));
    ++backlog_;
  }
  has_work_.ring();
}

void Conveyor::cancel() {
  const std::scoped_lock lock(waiting_mutex_);
  backlog_ -= std::ssize(waiting_);
  waiting_.clear();
  next_chunk_ = 0;
}

bool Conveyor::advance() {
  if (is_idle() || is_advancing_.test_and_set()) return false;
  const Stage first = link_ == Link::up ? Stage::threads : Stage::device;
  const Stage second = link_ == Link::up ? Stage::device : Stage::threads;
  while (halfway_ < opened_ && has_ended(bay_at(halfway_), first)) {
    begin(bay_at(halfway_++), second);
  }
  while (closed_ < halfway_ && has_ended(bay_at(closed_), second)) close(bay_at(closed_++));
  while (opened_ - closed_ < std::ssize(bays_) && open(bay_at(opened_))) {
    begin(bay_at(opened_++), first);
  }
  is_advancing_.clear();
  return !is_idle();
}

bool Conveyor::help() {
  Index turn = turns_taken_;
  do {
    if (turn >= turns_offered_) return false;
  } while (!turns_taken_.compare_exchange_weak(turn, turn + 1));

  Bay& bay = bay_at(turn / chunks_per_bay_);
  const Index place = turn % chunks_per_bay_;
  if (bay.transfer->handle && place < bay.chunks && bay.status.ok()) {
    const Matrix tile = bay.transfer->on_device;
    const Index chunk = bay.first_chunk + place;
    bay.transfer->handle(chunk, chunk_of(tile, chunk).at(bay.memory + place * chunk_pitch(tile)));
  }
  --bay.turns_left;
  return true;
}

bool Conveyor::open(Bay& bay) {
  if (backlog_ == opened_ - closed_) return false;  // Spares `add` a contest for the lock.
  const std::scoped_lock lock(waiting_mutex_);
  if (waiting_.empty()) return false;
  const Matrix tile = waiting_.front()->on_device;
  const Index chunks_left = chunk_count(tile) - next_chunk_;
  bay.transfer = waiting_.front();
  bay.first_chunk = next_chunk_;
  const Index room = chunks_per_bay_ * chunk_bytes / std::max(chunk_bytes, chunk_pitch(tile));
  bay.chunks = bay.transfer->bypass ? chunks_left : std::min(chunks_left, room);
  bay.status = {};
  if (bay.chunks < chunks_left) {
    next_chunk_ += bay.chunks;
    ++backlog_;
  } else {
    next_chunk_ = 0;
    waiting_.pop_front();
  }
  return true;
}

void Conveyor::begin(Bay& bay, Stage stage) {
  if (stage == Stage::threads) {
    bay.turns_left = chunks_per_bay_;
    turns_offered_ += chunks_per_bay_;
    return has_work_.ring();
  }
  if (const Status status = start_copy(bay); !status.ok()) fail(bay, status);
}

Status Conveyor::start_copy(const Bay& bay) {
  if (bay.transfer->bypass) return bay.transfer->bypass(*bay.fence);
  const Matrix there = chunks_of(bay.transfer->on_device, bay.first_chunk, bay.chunks).flat();
  const Matrix here = there.at(bay.memory);
  return link_ == Link::up ? device_.copy(link_, here, there, *bay.fence)
                           : device_.copy(link_, there, here, *bay.fence);
}

bool Conveyor::has_ended(Bay& bay, Stage stage) {
  if (stage == Stage::threads) return bay.turns_left == 0;
  if (!bay.status.ok()) return true;
  const auto [status, has_arrived] = bay.fence->poll();
  if (!status.ok()) fail(bay, status);
  return has_arrived || !status.ok();
}

void Conveyor::fail(Bay& bay, Status status) {
  bay.status = status;
  device_.drain();  // The copy may yet run, and the bay will be used again.
}

void Conveyor::close(Bay& bay) {
  if (bay.first_chunk == 0 || outcome_.ok()) outcome_ = bay.status;
  if (bay.first_chunk + bay.chunks == chunk_count(bay.transfer->on_device)) {
    bay.transfer->done(outcome_);
  }
  bay.transfer.reset();
  --backlog_;
}

}  // namespace tileblas
