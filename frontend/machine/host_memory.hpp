#pragma once

#include <filesystem>

#include "runtime/matrix.hpp"

namespace tileblas {

/// The bytes that the process can still use before the machine, its cgroup or `ulimit` runs out.
/// The page cache counts as free. `root` holds `proc` and `sys`.
Index host_bytes_left(const std::filesystem::path& root = "/");

}  // namespace tileblas
