// Waking a thread takes about 50 microseconds, as long as the link needs for 2 MiB. So a thread in
// the middle of a call keeps spinning for a while after its last piece of work.
#pragma once

#include <chrono>

namespace tileblas {

inline constexpr std::chrono::microseconds time_before_sleep{200};

/// How long a thread sleeps between two looks at a device. A device's own wait either spins or
/// wakes late.
inline constexpr std::chrono::microseconds poll_interval{50};

/// Yields the core, or returns false if the thread should sleep instead. On a core that others
/// compete for, a yield loses a whole time slice, while a thread that wakes up runs at once.
bool try_yield();

/// A call on a kept operand takes about a millisecond, to which each wake-up would add a twentieth.
inline constexpr std::chrono::microseconds spinning_for_a_thin_call{2000};

/// Gives up after `longest`, or as soon as others want the core.
void spin_until(auto is_done, std::chrono::microseconds longest) {
  const auto end = std::chrono::steady_clock::now() + longest;
  while (std::chrono::steady_clock::now() < end && !is_done() && try_yield()) {
  }
}

}  // namespace tileblas
