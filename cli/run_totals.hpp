// What the processes of a run have left in its folder, added up.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "runtime/matrix.hpp"

namespace tileblas::cli {

struct RoutineTotals {
  Index calls = 0;
  Index offloaded = 0;
  double flops = 0;
  double seconds_with_flops = 0;  ///< Without the calls that failed, or had nothing to do.
  double offloaded_seconds = 0;
  double cpu_seconds = 0;
  std::map<std::string, Index> declined;
};

struct RunTotals {
  std::map<std::string, RoutineTotals> routines;
  std::map<std::string, double> seconds_not_taken;  ///< By routine.
  double startup_seconds = 0;
  double saved_seconds = 0;
  unsigned processes = 0;
  std::string obstacle_to_keeping;
  /// Whether several threads or processes made calls, whose times may then overlap.
  bool has_several_callers = false;

  bool is_empty() const { return routines.empty() && seconds_not_taken.empty(); }
};

/// Before the run. False if there is no room.
bool prepare_for_totals(const std::filesystem::path& folder);

RunTotals read_totals(const std::filesystem::path& folder);

}  // namespace tileblas::cli
