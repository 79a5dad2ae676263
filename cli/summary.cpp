#include "cli/summary.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>
#include <utility>

#include "cli/commands.hpp"
#include "frontend/machine/device_selection.hpp"
#include "frontend/route.hpp"

namespace tileblas::cli {
namespace {

constexpr const char* indent = "          ";

constexpr const char* no_calls =
    R"(tileblas: saw no call to any of its BLAS or LAPACK routines. Likely causes:
  - The program has no dense matrices, or works on them element by element.
  - It calls only LAPACK routines that tileblas neither takes nor times.
  - Its BLAS is linked statically. Link it to a shared one.
  - It is a Julia program. Include share/tileblas/tileblas.jl in it.
  - It ran on another node or in a container, is set-user-ID, or cleared its environment.
)";

bool has_route(const RunTotals& totals, Route route) {
  return std::ranges::any_of(totals.routines, [=](const auto& routine) {
    return route == Route::offloaded ? routine.second.offloaded > 0
                                     : routine.second.declined.contains(name_of(route));
  });
}

/// The program may never have looked for one. Looking takes most of a second if there is one, so
/// it is done only where the answer changes the advice.
bool lacks_a_gpu(const RunTotals& totals) {
  if (has_route(totals, Route::offloaded) ||
      !wants_gpus(parse_settings(environment_entries()).settings))
    return false;
  if (!driver_version()) return true;
  return has_route(totals, Route::startup) &&
         load_cuda(prefix() / "lib" / "tileblas", {}, [] {}).pci_addresses.empty();
}

/// More work would not have helped the calls that were waiting to repay the GPUs' start, nor
/// another shape the thin ones.
void blame_the_missing_gpu(RunTotals& totals) {
  for (auto& [name, sum] : totals.routines) {
    for (const Route route : {Route::startup, Route::thin}) {
      if (const auto calls = sum.declined.extract(name_of(route)))
        sum.declined[name_of(Route::no_device)] += calls.mapped();
    }
  }
}

void print_gain(std::ostream& text, const RunTotals& totals, bool has_no_gpu) {
  if (!has_route(totals, Route::offloaded)) {
    text << "tileblas: nothing was offloaded, so the program gained "
         << (has_route(totals, Route::shared) ? "only in its copies" : "nothing")
         << (has_no_gpu ? ". There is no usable GPU; tileblas doctor says why.\n" : ".\n");
    return;
  }
  const double saved = totals.saved_seconds;
  const int decimals = std::abs(saved) < 1 ? 2 : std::abs(saved) < 10 ? 1 : 0;
  text << "tileblas: " << (saved < 0 ? "lost" : "saved") << " about " << std::fixed
       << std::setprecision(decimals) << std::abs(saved) << " s";
  if (totals.processes > 1) text << ", summed over " << totals.processes << " processes";
  text << ". This is an estimate: the CPU did not make the offloaded calls.\n";
}

void print_routines(std::ostream& text, const RunTotals& totals) {
  if (totals.routines.empty()) return;
  text << "tileblas: routine      calls  offloaded    seconds  TFLOP/s  stayed on the CPU\n";
  for (const auto& [name, sum] : totals.routines) {
    const double seconds = sum.offloaded_seconds + sum.cpu_seconds;
    text << indent << std::left << std::setw(7) << name << std::right << std::setw(11) << sum.calls
         << std::setw(11) << sum.offloaded << std::setw(11) << seconds << std::setw(9);
    sum.seconds_with_flops > 0 ? text << sum.flops / sum.seconds_with_flops / 1e12 : text << '-';
    const char* separator = "  ";
    for (const auto& [reason, count] : sum.declined)
      text << std::exchange(separator, ", ") << count << ' ' << reason;
    text << '\n';
  }
  for (const RouteText& reason : routes) {
    if (reason.route == Route::offloaded || !has_route(totals, reason.route)) continue;
    text << indent << reason.name << ": " << reason.meaning << '\n'
         << indent << "  " << reason.cure << '\n';
  }
}

void print_times(std::ostream& text, const RunTotals& totals, double wall) {
  double offloaded = 0;
  double on_cpu = 0;
  for (const auto& [name, sum] : totals.routines) {
    offloaded += sum.offloaded_seconds;
    on_cpu += sum.cpu_seconds;
  }
  const auto row = [&](double seconds, std::string_view where) {
    text << indent << std::setw(10) << seconds << " s" << std::setw(5)
         << std::lround(100 * seconds / wall) << "%  " << where << '\n';
  };
  text << "tileblas: the program took " << wall << " s of wall time\n";
  row(offloaded, "in offloaded calls");
  row(totals.startup_seconds, "starting the devices");
  row(on_cpu, "in calls left on the CPU");
  double elsewhere = wall - offloaded - totals.startup_seconds - on_cpu;
  std::multimap<double, std::string_view, std::greater<>> longest_first;
  for (const auto& [name, seconds] : totals.seconds_not_taken) longest_first.emplace(seconds, name);
  for (const auto& [seconds, name] : longest_first) {
    row(seconds, concat("in ", name, ", which tileblas does not take"));
    elsewhere -= seconds;
  }
  if (elsewhere > 0) {
    row(elsewhere, totals.has_several_callers ? "or more elsewhere, which tileblas cannot speed up"
                                              : "elsewhere, which tileblas cannot speed up");
  }
  if (totals.has_several_callers)
    text << indent << "The calls' times are summed over threads and processes, and may overlap.\n";
}

}  // namespace

std::string summarise(RunTotals totals, double wall_seconds) {
  if (totals.is_empty()) return no_calls;
  const bool has_no_gpu = lacks_a_gpu(totals);
  if (has_no_gpu) blame_the_missing_gpu(totals);

  std::ostringstream text;
  print_gain(text, totals, has_no_gpu);
  text << std::fixed << std::setprecision(3);
  print_routines(text, totals);
  print_times(text, totals, wall_seconds);
  if (!totals.obstacle_to_keeping.empty() && !has_no_gpu) {
    text << "tileblas: a matrix was used again and again, but not kept on the GPUs, since\n"
         << indent << totals.obstacle_to_keeping << ";\n"
         << indent << cure_for_keeping << ".\n";
  }
  return text.str();
}

}  // namespace tileblas::cli
