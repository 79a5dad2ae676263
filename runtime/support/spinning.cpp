#include "runtime/support/spinning.hpp"

#include <thread>

namespace tileblas {

bool try_yield() {
  using Clock = std::chrono::steady_clock;
  static constinit thread_local Clock::time_point contested_until;
  const Clock::time_point start = Clock::now();
  if (start < contested_until) return false;
  std::this_thread::yield();
  const Clock::duration lost = Clock::now() - start;
  if (lost > time_before_sleep) contested_until = start + 20 * lost;
  return true;
}

}  // namespace tileblas
