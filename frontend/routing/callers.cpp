#include "frontend/routing/callers.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tileblas {

int Callers::count(const void* thread, double now) {
  // A thread works between its calls too.
  constexpr double longest_pause = 0.05;
  std::erase_if(callers_, [=](const Caller& one) { return one.end + longest_pause < now; });
  const auto is_other = [=](const Caller& one) { return one.thread != thread; };
  return 1 + static_cast<int>(std::ranges::count_if(callers_, is_other));
}

void Callers::note(const void* thread, double end) {
  const auto known = std::ranges::find(callers_, thread, &Caller::thread);
  (known != callers_.end() ? *known : callers_.emplace_back()) = {thread, end};
}

// A queue that is overdue is expected to take as long again, so calls stop joining one that hangs.
double Callers::wait(double now) const {
  return queued_ > 0 ? std::abs(first_began_ + queued_seconds_ - now) : 0;
}

void Callers::join_queue(double now, double expected) {
  if (queued_++ == 0) first_began_ = now, queued_seconds_ = 0;
  queued_seconds_ += expected;
}

void Callers::leave_queue(double expected) {
  --queued_;
  queued_seconds_ -= expected;
}

double Callers::note_end_of_offload(double now) {
  first_began_ = now;
  return std::exchange(last_ended_, now);
}

}  // namespace tileblas
