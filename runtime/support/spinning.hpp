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

}  // namespace tileblas
