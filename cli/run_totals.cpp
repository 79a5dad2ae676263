#include "cli/run_totals.hpp"

#include <fcntl.h>

#include <cstring>

#include "frontend/telemetry/run_counts.hpp"
#include "runtime/support/file.hpp"

namespace tileblas::cli {
namespace {

double in_seconds(Index nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

void add_shard(const RunCounts::Shard& shard, RoutineTotals& sum) {
  for (const RouteText& route : routes) {
    const Index count = shard.calls[static_cast<int>(route.route)];
    if (count == 0) continue;
    sum.calls += count;
    (route.route == Route::offloaded ? sum.offloaded : sum.declined[route.name]) += count;
  }
  sum.flops += shard.flops;
  sum.seconds_with_flops += in_seconds(shard.nanoseconds_with_flops);
  sum.offloaded_seconds += in_seconds(shard.offloaded_nanoseconds);
  sum.cpu_seconds += in_seconds(shard.cpu_nanoseconds);
}

void add_counts(const RunCounts& counts, RunTotals& totals) {
  totals.has_several_callers = counts.callers > 1;
  totals.processes = counts.processes;
  const auto& obstacle = counts.obstacle_to_keeping;
  totals.obstacle_to_keeping.assign(obstacle.begin(), std::ranges::find(obstacle, '\0'));
  for (const RunCounts::Routine& routine : counts.routines) {
    const RunCounts::Name letters = routine.name;
    const std::string name(letters.data(), strnlen(letters.data(), letters.size()));
    if (name.empty()) continue;
    RoutineTotals sum;
    for (const RunCounts::Shard& shard : routine.shards) {
      add_shard(shard, sum);
      totals.startup_seconds += in_seconds(shard.startup_nanoseconds);
      totals.saved_seconds += in_seconds(shard.saved_nanoseconds);
    }
    if (sum.calls > 0) {
      totals.routines[name] = sum;
    } else {
      totals.seconds_not_taken[name] = sum.cpu_seconds;
    }
  }
}

}  // namespace

// The zeros are written out, since a full disk would otherwise end the program with SIGBUS.
bool prepare_for_totals(const std::filesystem::path& folder) {
  const Descriptor file(
      open(RunCounts::file_in(folder.native()).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  return file && write_all(file.get(), std::string(sizeof(RunCounts), '\0'));
}

RunTotals read_totals(const std::filesystem::path& folder) {
  RunTotals totals;
  if (const RunCounts::Mapping counts = RunCounts::map(folder.native()))
    add_counts(*counts, totals);
  return totals;
}

}  // namespace tileblas::cli
