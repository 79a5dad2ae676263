#include "frontend/telemetry/run_counts.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <bit>

#include "runtime/support/file.hpp"

namespace tileblas {

void RunCounts::Unmapper::operator()(RunCounts* counts) const { munmap(counts, sizeof *counts); }

// Another layout needs another name.
Path RunCounts::file_in(std::string_view folder) {
  return folder.starts_with("/proc/") ? Path(folder) : Path(folder, "/.counts-4");
}

RunCounts::Mapping RunCounts::map(std::string_view folder) {
  if (folder.empty()) return nullptr;
  const Descriptor file(open(file_in(folder).c_str(), O_RDWR | O_CLOEXEC));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 || status.st_size != sizeof(RunCounts))
    return nullptr;
  if (folder.starts_with("/proc/") && status.st_nlink > 0)
    return nullptr;  // Its number was reused.
  void* const address =
      mmap(nullptr, sizeof(RunCounts), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  return Mapping(address != MAP_FAILED ? static_cast<RunCounts*>(address) : nullptr);
}

void RunCounts::add(Precision precision, std::string_view routine, unsigned caller,
                    const Call& call, std::chrono::nanoseconds time,
                    std::chrono::nanoseconds startup) {
  static_assert(std::atomic<Name>::is_always_lock_free, "a lock would be one process's own");
  Name name{letter(precision)};
  routine.copy(&name[1], name.size() - 1);

  // A hash table, in which the first caller of a routine claims its entry.
  constexpr std::size_t prime = 509;  // So that every letter bears on the remainder.
  const std::size_t first = std::bit_cast<std::uint64_t>(name) % prime;
  for (std::size_t step = 0; step < routines.size(); ++step) {
    Routine& entry = routines[(first + step) % routines.size()];
    Name holder = entry.name;
    if (holder == Name{} && entry.name.compare_exchange_strong(holder, name)) holder = name;
    if (holder != name) continue;

    Shard& shard = entry.shards[caller % entry.shards.size()];
    if (call.route) shard.calls[static_cast<int>(*call.route)] += call.count;
    shard.flops += call.flops;
    shard.saved_nanoseconds += call.saved.count();
    if (call.flops > 0) shard.nanoseconds_with_flops += time.count();
    (call.route == Route::offloaded ? shard.offloaded_nanoseconds : shard.cpu_nanoseconds) +=
        time.count();
    shard.startup_nanoseconds += startup.count();
    return;
  }
}

}  // namespace tileblas
