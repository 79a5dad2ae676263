// Waking a thread takes about 50 microseconds, as long as the link needs for 2 MiB. So a thread in
// the middle of a call stays up for a while after its last piece of work.
#pragma once

#include <chrono>

namespace tileblas {

inline constexpr std::chrono::microseconds time_before_sleep{200};

/// How long a thread sleeps between two looks at a device. A device's own wait either spins or
/// wakes late.
inline constexpr std::chrono::microseconds poll_interval{50};

/// Yields, unless the thread had better sleep: on a contested core a yield loses a whole time
/// slice, while a sleeper is let in as soon as it wakes.
bool try_yield();

}  // namespace tileblas
