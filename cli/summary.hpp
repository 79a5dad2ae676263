#pragma once

#include <string>

#include "cli/run_totals.hpp"

namespace tileblas::cli {

/// What `tileblas run` prints once the program has ended: did tileblas help, and if not, why?
std::string summarise(RunTotals totals, double wall_seconds);

}  // namespace tileblas::cli
