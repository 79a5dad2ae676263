#pragma once

#include <limits>
#include <memory>
#include <optional>

#include "runtime/emulation/plan.hpp"
#include "runtime/problem.hpp"

namespace tileblas {

struct Tiling {
  Index edge = 0;
  std::shared_ptr<TileProgram> program;
  Index depth = 0;  ///< Of an emulated product.
  std::optional<emulation::Plan> emulation;
  bool is_refused = false;  ///< Whether it is native only because the guard refused a sample.
  /// Whether it could be slower than a native tiling, on one card whose host copies slowly.
  bool needs_a_fast_host = false;

  Index workspace_bytes() const { return emulation ? emulation->workspace_bytes() : 0; }
  /// The least device memory with which it can run.
  Index least_bytes() const;
};

inline constexpr Index unlimited = std::numeric_limits<Index>::max();

/// A smaller edge is accepted only for a small call, as tests make.
inline constexpr Index least_requested_edge = 128;

/// Cuts a stage for a device with `budget` bytes of tile memory. The edge is `requested`, or else
/// suits the stage's size, and shrinks to fit the budget. Nothing if no useful tile fits.
std::optional<Tiling> choose_tiling(const TiledStage& stage, std::optional<Index> requested,
                                    Index budget);

/// The least budget with which `choose_tiling` succeeds, if any does.
Index least_budget(const TiledStage& stage, std::optional<Index> requested);

}  // namespace tileblas
