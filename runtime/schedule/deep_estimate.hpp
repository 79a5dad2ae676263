#pragma once

#include "runtime/schedule/tiling.hpp"

namespace tileblas {

struct DeepEstimate {
  double share_of_native_time = 1;  ///< If the guard accepts every step.
  double affordable_refusals = 0;   ///< As in `emulation::Plan`.
  bool needs_a_fast_host = false;   ///< As in `Tiling`.
  bool overloads_the_host =
      false;  ///< Whether the host is so slow that native arithmetic is safer.
};

/// About what a deep tiling takes on one card with `budget` bytes.
DeepEstimate estimate_deep(const Tiling& tiling, Index budget, const emulation::Speed& speed);

}  // namespace tileblas
