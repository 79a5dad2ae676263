#include "runtime/staging/stager.hpp"

#include <utility>

#include "runtime/staging/host_copy.hpp"
#include "runtime/support/spinning.hpp"
#include "runtime/support/thread.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

/// With fewer, what one core can copy is the limit; with more, the link and the memory are.
constexpr int threads_to_fill_the_link = 8;

/// Copies of this size get all but a twentieth of the link's rate. Where that rate is the limit,
/// uploads gain 2% from bays twice as large. Downloads lose.
constexpr Index bay_bytes = Index{2} << 20;
static_assert(max_tile_edge * element_bytes(Precision::z) <= bay_bytes);

/// A device copies at half its rate where a core still has the memory in its own cache, which holds
/// about a bay. So each thread must go through more than that before a bay comes round again.
Index bays_for(int threads) { return threads + 2; }

Conveyor conveyor_for_uploads(Device& device, int threads, Bell& has_work) {
  const Index scale = threads < threads_to_fill_the_link ? 1 : 2;
  return {device, Link::up, bays_for(threads) / scale, bay_bytes * scale, has_work};
}

/// A device copies shorter ones, where they lie, more slowly than a few threads can.
constexpr Index shortest_unstaged_column_bytes = 4096;

}  // namespace

Stager::Stager(Device& device, int threads)
    : device_(device),
      is_short_handed_(threads < threads_to_fill_the_link),
      uploads_(conveyor_for_uploads(device, threads, has_work_)),
      downloads_(device, Link::down, bays_for(threads), bay_bytes, has_work_) {
  try {
    threads_.reserve(threads);
    for (int i = 0; i < threads; ++i) {
      threads_.push_back(
          start_thread("tileblas-stage", [this, i] { work(/*is_kept_for_uploads=*/i % 2 == 0); }));
    }
  } catch (...) {
    stop();
    throw;
  }
}

Stager::~Stager() { stop(); }

void Stager::stop() {
  cancel();
  closing_ = true;
  has_work_.ring();
}

// Enough threads beat the device's own strided copies from small pages, by a tenth.
bool Stager::needs_no_staging(ConstMatrix on_host) {
  return is_short_handed_ && on_host.column_bytes() >= shortest_unstaged_column_bytes &&
         device_.can_reach(on_host);
}

void Stager::upload(ConstMatrix from, Matrix to, Done done) {
  expects_work_ = true;
  Conveyor::Transfer transfer{.on_device = to, .done = std::move(done)};
  if (needs_no_staging(from)) {
    transfer.bypass = [=, this](Fence& fence) { return device_.copy(Link::up, from, to, fence); };
  } else {
    const Stores stores = is_short_handed_ ? Stores::past_cache : Stores::through_cache;
    transfer.handle = [=](Index chunk, Matrix staged) {
      pack(chunk_of(from, chunk), staged, stores);
    };
  }
  uploads_.add(std::move(transfer));
}

void Stager::download(Matrix from, Deliver deliver, Done done) {
  downloads_.add({.on_device = from, .handle = std::move(deliver), .done = std::move(done)});
}

void Stager::download(Matrix from, Matrix to, Done done) {
  const auto copy = [=, this](Fence& fence) { return device_.copy(Link::down, from, to, fence); };
  downloads_.add({.on_device = from, .bypass = copy, .done = std::move(done)});
}

void Stager::unload(Matrix docked, Deliver deliver, Done done) {
  unloads_.add(
      chunk_count(docked),
      [docked, deliver = std::move(deliver)](Index chunk) {
        deliver(chunk, chunk_of(docked, chunk));
      },
      [done = std::move(done)] { done({}); });
}

void Stager::when_idle(Index chunks, Chores::Work work) {
  odd_jobs_.add(chunks, std::move(work), [] {});
}

void Stager::cancel() {
  uploads_.cancel();
  downloads_.cancel();
  odd_jobs_.cancel();
  while (!is_idle()) std::this_thread::yield();
  expects_work_ = false;
}

bool Stager::is_idle() const {
  return uploads_.is_idle() && downloads_.is_idle() && unloads_.is_idle() && odd_jobs_.is_idle();
}

void Stager::work(bool is_kept_for_uploads) {
  for (Bell::Count heard = has_work_.rings(); !closing_; heard = has_work_.rings()) {
    const bool watches_uploads = uploads_.advance();
    const bool watches_downloads = downloads_.advance();
    // Uploads go first, since the device's work waits for them.
    if (uploads_.help() || downloads_.help() || unloads_.help()) continue;
    // An odd job may last longer than a ring does.
    const bool is_needed = is_kept_for_uploads && !uploads_.is_idle();
    if (watches_uploads || watches_downloads) {
      if (!try_yield()) has_work_.wait_for(heard, poll_interval);
    } else if (is_needed || !odd_jobs_.help()) {
      rest(heard);
    }
  }
}

void Stager::rest(Bell::Count heard) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point bedtime = Clock::now() + time_before_sleep;
  while (has_work_.rings() == heard && expects_work_ && Clock::now() < bedtime) {
    if (!try_yield()) break;
  }
  has_work_.wait(heard);
}

}  // namespace tileblas
