#include "frontend/copying/copy_team.hpp"

#include <algorithm>
#include <span>

#include "frontend/machine/process_cores.hpp"
#include "runtime/support/spinning.hpp"
#include "runtime/support/thread.hpp"

namespace tileblas {

void CopyTeam::make(const StridedCopy& copy, int threads) noexcept {
  copy_ = copy;
  threads_ = threads;
  const std::span team(helpers_.data(), threads);
  for (Helper& helper : team) helper.part.store(Part::offered, std::memory_order_release);
  if (!std::ranges::all_of(team.subspan(1), &Helper::is_running)) start_helpers();
  for (int number = 0; number < threads; ++number) take_part(number);
  for (const Helper& helper : team) {
    while (helper.part.load(std::memory_order_acquire) != Part::none) std::this_thread::yield();
  }
}

void CopyTeam::start_helpers() noexcept {
  try {
    // Under OMP_PROC_BIND the caller has only one core, which new threads would inherit.
    const RunOn inherited(allowed_cores());
    for (int number = 1; number < threads_; ++number) {
      if (helpers_[number].is_running) continue;
      helper_threads_[number] = {};
      helpers_[number].is_running = true;
      helper_threads_[number] = start_thread("tileblas-copy", [=, this] { serve(number); });
    }
  } catch (const std::exception&) {
    for (int number = 1; number < threads_; ++number) {
      if (!helper_threads_[number].joinable()) helpers_[number].is_running = false;
    }
  }
}

// The caller may still be starting the others, so the first wait is longer.
void CopyTeam::serve(int number) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds time_to_start{2};
  const Clock::time_point earliest_end = Clock::now() + time_to_start;
  for (Clock::time_point end = earliest_end; Clock::now() < end;) {
    if (take_part(number)) {
      end = std::max(earliest_end, Clock::now() + time_before_sleep);
    } else {
      std::this_thread::yield();
    }
  }
  helpers_[number].is_running = false;
}

// A thread has the same stretch every time, so its cache lines and page entries serve the next
// columns too.
bool CopyTeam::take_part(int number) {
  std::atomic<Part>& part = helpers_[number].part;
  Part expected = Part::offered;
  if (part.load(std::memory_order_relaxed) != expected ||
      !part.compare_exchange_strong(expected, Part::taken))
    return false;
  copy_.make({copy_.size * number / threads_, copy_.size * (number + 1) / threads_});
  part.store(Part::none, std::memory_order_release);
  return true;
}

}  // namespace tileblas
