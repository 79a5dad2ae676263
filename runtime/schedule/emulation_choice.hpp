// Chooses between native arithmetic and emulation. So that results can repeat, it depends on its
// arguments alone. With a requested edge, memory decides only whether there is room.
#pragma once

#include "runtime/schedule/tiling.hpp"

namespace tileblas {

struct ArithmeticOptions {
  Math math = Math::native;
  CardRates card;
  bool is_edge_requested = false;
};

/// The tiling with which to emulate a stage, within `budget` bytes on each device. Nothing if it
/// is better left to `native`, its tiling for native arithmetic.
std::optional<Tiling> choose_emulation(const TiledStage& stage, const Tiling& native, Index budget,
                                       const ArithmeticOptions& options);

/// The least budget within which such a tiling runs.
Index bytes_to_emulate(const Tiling& native, const Tiling& emulated);

}  // namespace tileblas
