#include <dlfcn.h>

#include "frontend/cpu_library/new_library.hpp"
#include "library/timed.hpp"

// The start-up code of every library calls this, if anything defines it; it is meant for gprof.
// Unlike taking the place of `dlopen`, that changes nothing about how libraries are found.
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  tileblas::time_calls_of_library(__builtin_return_address(0));
  // As a tail call, the look-up counts as the new library's own.
  if (const char* symbol = tileblas::meet_new_library(__builtin_return_address(0)))
    dlsym(RTLD_DEFAULT, symbol);
}
