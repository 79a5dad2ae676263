#pragma once

#include "runtime/schedule/tiling.hpp"

namespace tileblas {

/// About what a deep tiling takes on one card with `budget` bytes, as a share of the time of native
/// arithmetic.
double share_of_native_time(const Tiling& tiling, Index budget, const emulation::Speed& speed);

}  // namespace tileblas
