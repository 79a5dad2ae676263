#include "frontend/machine/process_cores.hpp"

#include <dirent.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <numeric>
#include <set>
#include <string>
#include <thread>

#include "frontend/loader/loader.hpp"
#include "runtime/matrix.hpp"
#include "runtime/support/path.hpp"
#include "runtime/support/text.hpp"

namespace tileblas {
namespace {

namespace fs = std::filesystem;

std::optional<int> quota_of_group(const fs::path& group) {
  // No limit is "max" in v2 and -1 in v1.
  Index quota = 0;
  Index period = 0;
  if (!(std::ifstream(join(group, "cpu.max")) >> quota >> period)) {
    std::ifstream(join(group, "cpu.cfs_quota_us")) >> quota;
    std::ifstream(join(group, "cpu.cfs_period_us")) >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(ceil_div(quota, period));
}

/// GNU OpenMP binds the main thread as soon as it is loaded, and then only it knows the other
/// cores. LLVM's and Intel's runtimes are not asked, since the question makes them bind the calling
/// thread.
Cores openmp_places() {
  Cores cores;
  LoadedObjects().for_each([&](const LoadedObject& object) {
    const auto count = reinterpret_cast<int (*)()>(object.find({"omp_get_num_places"}));
    if (count == nullptr || object.find({"__kmpc_fork_call"}) != nullptr) return;
    const auto size = reinterpret_cast<int (*)(int)>(object.find({"omp_get_place_num_procs"}));
    const auto list =
        reinterpret_cast<void (*)(int, int*)>(object.find({"omp_get_place_proc_ids"}));
    // These only read a table, so they are safe while the list of objects is locked.
    for (int place = 0; size != nullptr && list != nullptr && place < count(); ++place) {
      const std::size_t start = cores.size();
      cores.resize(start + size(place));
      list(place, cores.data() + start);
    }
  });
  return cores;
}

}  // namespace

Cores allowed_cores() {
  std::set<int> all;
  const auto add = [&](const Cores& cores) { all.insert(cores.begin(), cores.end()); };
  add(affinity_of(0));
  add(openmp_places());
  // Not `directory_iterator`, which ends the process if an allocation fails.
  const auto close = [](DIR* folder) { closedir(folder); };
  const std::unique_ptr<DIR, decltype(close)> threads(opendir("/proc/self/task"));
  while (const dirent* thread = threads ? readdir(threads.get()) : nullptr) {
    add(affinity_of(whole_number(thread->d_name, 0).value_or(0)));
  }
  return {all.begin(), all.end()};
}

// The kernel cuts a request for every core down to the cpuset.
int cores_of_job() {
  Cores every(CPU_SETSIZE);
  std::iota(every.begin(), every.end(), 0);
  const RunOn anywhere(every);
  const int cores = static_cast<int>(affinity_of(0).size());
  return std::min(cores, cgroup_quota("/").value_or(cores));
}

std::vector<fs::path> cgroup_folders(const fs::path& root) {
  std::vector<fs::path> folders;
  std::ifstream memberships(join(root, "proc/self/cgroup"));
  std::string id;
  std::string controllers;
  std::string group;
  while (getline(getline(getline(memberships, id, ':'), controllers, ':'), group)) {
    for (fs::path path = fs::path(group).relative_path();; path = path.parent_path()) {
      folders.push_back(join(root, concat("sys/fs/cgroup/", controllers, '/', path.native())));
      if (path.empty()) break;
    }
  }
  return folders;
}

std::optional<int> cgroup_quota(const fs::path& root) {
  std::optional<int> tightest;
  for (const fs::path& group : cgroup_folders(root)) {
    if (const auto quota = quota_of_group(group))
      tightest = std::min(*quota, tightest.value_or(*quota));
  }
  return tightest;
}

int usable_cores() {
  const std::size_t allowed = allowed_cores().size();
  const int cores =
      std::max(1, static_cast<int>(allowed > 0 ? allowed : std::thread::hardware_concurrency()));
  return std::min(cores, cgroup_quota("/").value_or(cores));
}

}  // namespace tileblas
