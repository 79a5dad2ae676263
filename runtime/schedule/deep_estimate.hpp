#pragma once

#include "runtime/schedule/tiling.hpp"

namespace tileblas {

struct DeepEstimate {
  double share_of_native_time = 1;  ///< If the guard accepts every step.
  double affordable_refusals = 0;   ///< As in `emulation::Plan`.
  bool needs_a_fast_host = false;   ///< As in `Tiling`.
  /// Whether the host was timed so slow that the call should stay native.
  bool overloads_the_host = false;
};

/// About what a deep tiling takes on one card with `budget` bytes.
DeepEstimate estimate_deep(const Tiling& tiling, Index budget, const emulation::Speed& speed);

}  // namespace tileblas
