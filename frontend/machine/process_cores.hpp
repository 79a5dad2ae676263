// The cores that the process has.
#pragma once

#include <filesystem>
#include <optional>

#include "runtime/support/cores.hpp"

namespace tileblas {

/// The cores that any of the process's threads may use. Under OMP_PROC_BIND each has only one.
Cores allowed_cores();

/// How many cores the whole job has on this node: its cpuset, within its quota. It moves the
/// calling thread for a moment.
int cores_of_job();

/// How many cores this process may keep busy: its affinity mask, within its cgroup's quota.
int usable_cores();

/// The process's cgroups (v1 or v2) and their ancestors. `root` holds `proc` and `sys`.
std::vector<std::filesystem::path> cgroup_folders(const std::filesystem::path& root);

/// The tightest of their CPU quotas, in whole cores.
std::optional<int> cgroup_quota(const std::filesystem::path& root);

}  // namespace tileblas
