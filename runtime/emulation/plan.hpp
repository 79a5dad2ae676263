#pragma once

#include <limits>
#include <optional>

#include "runtime/emulation/speed.hpp"

namespace tileblas {

enum class Math : std::uint8_t {
  native,
  automatic,  ///< Emulation where the card's model makes it faster, and the guard allows.
  forced,     ///< Wherever the guard allows.
};

namespace emulation {

inline constexpr double unlimited_refusals = std::numeric_limits<double>::infinity();

/// How the GEMM kernels of one call are emulated.
struct Plan {
  /// A deep step's planes lie in the slots of its inputs. Any other kernel is cut into pieces that
  /// are no longer than this on any side, and their operands are packed into the lane's workspace.
  /// With 0, it is native.
  Index piece = 0;
  /// Judges whether a kernel's pieces gain. Without it, all are taken to.
  std::optional<Speed> speed;
  int lanes = 0;
  Index lane_bytes = 0;
  /// Whether refused steps would be noticeably slower than native ones, as where FP64 is fast.
  bool refusals_are_costly = false;
  /// The flops that the guard may refuse before the call is noticeably slower than a native one.
  double affordable_refusals = unlimited_refusals;

  Index workspace_bytes() const { return lanes * lane_bytes; }
  /// For a kernel that is not deep.
  bool cuts_into_pieces(const Launch& launch) const;
  /// Whether to go on packing and guarding, after that many flops of each verdict.
  bool is_still_worth_trying(double accepted, double refused) const;
  /// If the guard accepts it.
  double seconds_for(const Launch& launch, bool is_deep, const Speed& on) const;
};

}  // namespace emulation
}  // namespace tileblas
