#pragma once

#include <unistd.h>

#include <optional>

#include "runtime/matrix.hpp"

namespace tileblas {

/// The bytes that the process may still map under `ulimit -v`, or nothing if there is no limit.
std::optional<Index> address_space_left();

/// The same for writable memory, under `ulimit -d`.
std::optional<Index> data_space_left();

/// For messages. It leaves out the page cache.
inline Index free_host_bytes() { return sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE); }

}  // namespace tileblas
