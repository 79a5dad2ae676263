#include "cli/run_totals.hpp"

#include <fcntl.h>

#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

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
  sum.offloaded_seconds += in_seconds(shard.offloaded_nanoseconds);
  sum.cpu_seconds += in_seconds(shard.cpu_nanoseconds);
}

void add_counts(const RunCounts& counts, RunTotals& totals) {
  totals.has_several_callers = counts.callers > 1;
  for (const RunCounts::Routine& routine : counts.routines) {
    const RunCounts::Name letters = routine.name;
    const std::string name(letters.data(), strnlen(letters.data(), letters.size()));
    if (name.empty()) continue;
    for (const RunCounts::Shard& shard : routine.shards) {
      add_shard(shard, totals.routines[name]);
      totals.startup_seconds += in_seconds(shard.startup_nanoseconds);
    }
  }
}

/// A report does not divide a routine's time, which is mostly that of any offloaded calls.
void add_report(const nlohmann::json& report, RunTotals& totals) {
  totals.has_several_callers |= !totals.routines.empty();
  for (const auto& item : report.at("routines").items()) {
    const nlohmann::json& entry = item.value();
    RoutineTotals& sum = totals.routines[item.key()];
    const auto offloaded = entry.at("offloaded").get<Index>();
    sum.calls += entry.at("calls").get<Index>();
    sum.offloaded += offloaded;
    sum.flops += entry.at("flops").get<double>();
    (offloaded > 0 ? sum.offloaded_seconds : sum.cpu_seconds) += entry.at("seconds").get<double>();
    for (const auto& route : entry.at("declined").items())
      sum.declined[route.key()] += route.value().get<Index>();
  }
}

}  // namespace

// The zeros are written out, since a full disk would otherwise end the program with SIGBUS.
bool prepare_for_totals(const std::filesystem::path& folder) {
  const Descriptor file(
      open((folder / RunCounts::file_name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  return file && write_all(file.get(), std::string(sizeof(RunCounts), '\0'));
}

RunTotals read_totals(const std::filesystem::path& folder) {
  RunTotals totals;
  if (const RunCounts::Mapping counts = RunCounts::map(folder.native()))
    add_counts(*counts, totals);

  // A process that could not map the counts, or has an older tileblas, leaves only its report.
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(folder, ignored)) {
    const std::filesystem::path& path = file.path();
    if (path.extension() != ".json" || path.native().ends_with(RunCounts::counted_report)) continue;
    try {
      add_report(nlohmann::json::parse(std::ifstream(path)), totals);
    } catch (const nlohmann::json::exception&) {
      continue;  // A process that lives on may be writing it just now.
    }
  }
  return totals;
}

}  // namespace tileblas::cli
