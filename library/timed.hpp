// The heavy routines that we do not take, timed for the summary of `tileblas run`.
//
// They are not exported, since that would change how every program links. Under `tileblas run`
// alone, each library's own slots for them are pointed at a wrapper.
#pragma once

namespace tileblas {

/// For a library that has been relocated, and whose code has not yet run.
void time_calls_of_library(const void* address_in_it) noexcept;

}  // namespace tileblas
