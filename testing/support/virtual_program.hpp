// Runs a program's calls under the cost model, on a machine that exists only in virtual time.
#pragma once

#include <map>
#include <vector>

#include "frontend/routing/cost_model.hpp"

namespace tileblas::test {

/// What a call truly takes on an otherwise idle machine, in seconds.
struct TracedCall {
  const Description* call = nullptr;
  double on_one_core = 0;
  double on_all_cores = 0;
  double on_gpus = 0;
  double copying = on_gpus;  ///< The part of that for which the staging threads are at work.
  double work_before = 0;    ///< The program's own, on one core.
  bool fails = false;
  bool is_handed_back = false;  ///< The CPU then makes it, after the GPUs.
};

using CallTrace = std::vector<TracedCall>;

struct VirtualRun {
  double seconds = 0;
  std::map<Route, int> routes;
};

/// Threads share the cores evenly. The GPUs take one call at a time, and copy at a quarter of their
/// speed while the CPU library's threads spin, as those do for 0.1 s after a call.
struct VirtualMachine {
  int cores = 16;
  int library_threads = cores;
  std::array<double, 2> card{60e12, 60e12};
  bool gpus_are_open = true;

  /// Each thread takes the trace's next call. `forced` is the route of all, if the model is not to
  /// choose.
  VirtualRun run(const CallTrace& trace, int threads = 1, std::optional<Route> forced = {}) const;
};

}  // namespace tileblas::test
