#pragma once

#include "runtime/schedule/tiling.hpp"

namespace tileblas {

struct DeepEstimate {
  double share_of_native_time = 1;  ///< If the guard accepts every step.
  double affordable_refusals = 0;   ///< As in `emulation::Plan`.
  bool uploads_inputs_once = false;
};

/// About what a deep tiling takes on one card with `budget` bytes.
DeepEstimate estimate_deep(const Tiling& tiling, Index budget, const emulation::Speed& speed);

}  // namespace tileblas
