#pragma once

#include <optional>

#include "runtime/emulation/speed.hpp"

namespace tileblas {

enum class Math : std::uint8_t {
  native,
  automatic,  ///< Emulation where the card's model makes it faster, and the guard allows.
  forced,     ///< Wherever the guard allows.
};

namespace emulation {

/// How the GEMM kernels of one call are emulated.
struct Plan {
  /// 0 if the planes lie in the slots of the inputs. Otherwise a kernel is cut into pieces that are
  /// no longer than this on any side, and their operands are packed into the lane's workspace.
  Index piece = 0;
  /// Judges whether a kernel's pieces gain. Without it, all are taken to.
  std::optional<Speed> speed;
  int lanes = 0;
  Index lane_bytes = 0;
  /// Whether refused steps would be noticeably slower than native ones, as where FP64 is fast.
  bool refusals_are_costly = false;

  bool caches_planes() const { return piece == 0; }
  Index workspace_bytes() const { return lanes * lane_bytes; }
};

}  // namespace emulation
}  // namespace tileblas
