#include "runtime/schedule/emulation_choice.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "runtime/emulation/launches.hpp"
#include "runtime/schedule/deep_estimate.hpp"

namespace tileblas {
namespace {

using emulation::Speed;

/// Rebuilding a result costs as much as its products over a depth of 2048, so steps are much deeper
/// than that. Wider tiles would gain nothing, and would start later.
constexpr Index deep_edge = 2048;
constexpr Index most_depth = 32768;
static_assert(most_depth <= emulation::max_depth && most_depth <= max_tile_edge);

/// The tensor cores' operands are padded to this.
constexpr Index smallest_piece = 16;

/// The estimate is rough, so a near tie goes to native arithmetic.
constexpr double most_share_of_native_time = 0.96;

/// Shallower steps take longer to estimate, so the search ends at a depth that is this much slower.
constexpr double clearly_worse = 1.03;

/// As large in each direction as any output. Either end of a chain may be the tile that is cut
/// short.
Matrix largest_output(const TileProgram& program) {
  return std::ranges::max(program.output({}).tile, program.output({program.task_rows - 1}).tile, {},
                          &Matrix::value_bytes);
}

/// The depths that cut sums of that many terms into equal steps, deepest first. Each is about half
/// the one before. A mixed program's speed depends more on its depth, so it gets those between too.
std::set<Index, std::greater<>> depths_to_try(Index terms, Index edge, bool is_mixed) {
  std::set<Index, std::greater<>> depths;
  const auto add_at_most = [&](Index limit) {
    const Index even = ceil_div(terms, ceil_div(terms, limit));
    depths.insert(std::min({round_up(even, 128), limit, terms}));
  };
  for (Index most = std::min(most_pieces * edge, most_depth); most >= edge; most /= 2) {
    add_at_most(most);
    if (is_mixed) add_at_most(std::max(most - most / 4, edge));
  }
  return depths;
}

/// Ordinary steps follow the plan for pieces, if there is one.
Tiling deep_tiling(const TiledStage& stage, Index edge, Index depth,
                   const std::optional<emulation::Plan>& for_pieces) {
  Tiling tiling{edge, stage.cut({edge, depth}), depth};
  const Matrix c = largest_output(*tiling.program);
  emulation::Plan plan{.lanes = tiling.program->lanes};
  if (tiling.program->is_mixed && for_pieces) plan = *for_pieces;
  plan.lane_bytes = std::max(
      plan.lane_bytes,
      emulation::scratch_bytes(std::min(c.rows, edge), std::min(c.cols, edge), c.precision));
  tiling.emulation = plan;
  return tiling;
}

/// Where the edge was requested, so that results repeat, memory may not change the tiles or the
/// choice. Each way to emulate then tries only its first size.
struct Constraints {
  std::optional<Speed> speed;  ///< None if emulation is forced.
  Index budget = 0;
  bool may_shrink = true;
  bool is_mixed = false;
};

std::optional<emulation::Plan> plan_for_pieces(const TiledStage& stage, const Tiling& native,
                                               const Constraints& given) {
  const Matrix c = largest_output(*native.program);
  const auto gains = [&](Index piece) {
    return !given.speed ||
           given.speed->gains_uncached(std::min(piece, c.rows), std::min(piece, c.cols),
                                       stage.depth ? std::min(piece, *stage.depth) : piece);
  };
  for (Index piece = std::clamp(native.edge, smallest_piece, emulation::largest_piece);
       piece >= smallest_piece && gains(piece); piece /= 2) {
    const emulation::Plan plan{piece, given.speed, compute_lanes,
                               2 * emulation::planes_bytes(piece, piece, c.precision) +
                                   emulation::scratch_bytes(piece, piece, c.precision)};
    if (!given.may_shrink || plan.workspace_bytes() <= given.budget / 2) return plan;
  }
  return std::nullopt;
}

std::optional<Tiling> with_cached_planes(const TiledStage& stage, Index edge,
                                         const std::optional<emulation::Plan>& for_pieces,
                                         const Constraints& given) {
  const Index budget = given.may_shrink ? given.budget : unlimited;
  std::optional<Tiling> best;
  DeepEstimate of_best{.share_of_native_time = most_share_of_native_time};
  for (const Index depth : depths_to_try(*stage.depth, edge, given.is_mixed)) {
    if (given.speed &&
        given.speed->emulated(edge, edge, depth) >= given.speed->native(edge, edge, depth))
      break;
    Tiling tiling = deep_tiling(stage, edge, depth, for_pieces);
    if (!tiling.program->is_deep() ||
        tiling.least_bytes() + tiling.program->solver_bytes() > budget)
      continue;
    if (!given.speed) return tiling;
    const DeepEstimate estimate = estimate_deep(tiling, budget, *given.speed);
    if (estimate.share_of_native_time < of_best.share_of_native_time) {
      best = std::move(tiling);
      of_best = estimate;
    } else if (best &&
               estimate.share_of_native_time > clearly_worse * of_best.share_of_native_time) {
      break;
    }
  }
  if (!best || of_best.overloads_the_host) return std::nullopt;
  best->emulation->refusals_are_costly = given.speed->uncached_gain() == 1;
  best->emulation->affordable_refusals = of_best.affordable_refusals;
  best->needs_a_fast_host = of_best.needs_a_fast_host;
  return best;
}

}  // namespace

std::optional<Tiling> choose_emulation(const TiledStage& stage, const Tiling& native, Index budget,
                                       const ArithmeticOptions& options) {
  // A stage that must fit has only thin products, and no memory to spare.
  if (options.math == Math::native || native.program->must_fit) return std::nullopt;
  Constraints given{.budget = budget,
                    .may_shrink = !options.is_edge_requested,
                    .is_mixed = native.program->is_mixed};
  if (options.math == Math::automatic) {
    if (options.card.integer_ops == 0) return std::nullopt;
    given.speed.emplace(options.card, native.program->precision());
  }
  const std::optional<emulation::Plan> for_pieces = plan_for_pieces(stage, native, given);
  std::optional<Tiling> tiling;
  // Deep steps that do not suit the memory are several times slower than native ones. So where
  // they may not shrink, only forced emulation takes them.
  if (stage.depth && (given.may_shrink || !given.speed)) {
    tiling =
        with_cached_planes(stage, given.may_shrink ? std::min(native.edge, deep_edge) : native.edge,
                           for_pieces, given);
  }
  if (!tiling && for_pieces)
    tiling = {native.edge, stage.cut({native.edge}), for_pieces->piece, for_pieces};
  if (tiling && bytes_to_emulate(native, *tiling) > budget) return std::nullopt;
  return tiling;
}

Index bytes_to_emulate(const Tiling& native, const Tiling& emulated) {
  return emulated.least_bytes() + native.program->solver_bytes();
}

}  // namespace tileblas
