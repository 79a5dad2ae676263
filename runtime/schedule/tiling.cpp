#include "runtime/schedule/tiling.hpp"

#include <algorithm>

#include "runtime/schedule/command.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

/// Below this edge a GPU is slower than the CPU, so a lack of memory shrinks only the tiles of a
/// small call further, and no further than `smallest_edge`.
constexpr Index least_useful_edge = 256;
constexpr Index smallest_edge = 32;

/// What makes a call small, in tile products: one whose edge was requested, and one whose edge
/// shrank.
constexpr double most_steps_on_request = 1 << 22;
constexpr double most_steps_for_lack_of_memory = 1 << 14;

/// A 4 x 4 block and two layers. With fewer slots, smaller tiles overlap better.
constexpr Index comfortable_slots = 32;

/// Narrower strips make slower kernels, so fewer of them will do, and they shrink in smaller steps.
constexpr Index comfortable_strips = 12;
constexpr Index strip_step = 256;

Index tile_count(const TileProgram& program) { return program.grid_size() + program.input_count; }

/// An upper estimate: the longest task is always in a corner of the grid.
double step_count(const TileProgram& program) {
  const Task last{program.task_rows - 1, program.task_cols - 1};
  return static_cast<double>(program.task_rows) * static_cast<double>(program.task_cols) *
         static_cast<double>(std::max(program.step_count({}), program.step_count(last)));
}

/// The next smaller edge that a lack of memory may lead to.
std::optional<Index> shrink(const TiledStage& stage, Index edge) {
  const Index next = std::max({edge / 2, stage.strip_width ? edge - strip_step : 0, smallest_edge});
  const bool is_useful =
      next >= least_useful_edge || step_count(*stage.cut({next})) <= most_steps_for_lack_of_memory;
  return next < edge && is_useful ? std::optional(next) : std::nullopt;
}

Index preferred_edge(const TiledStage& stage) {
  if (stage.strip_width) return *stage.strip_width;
  // cuBLAS needs 2048 for its full rate, but a smaller call gains more from starting sooner. Only
  // the smallest go below 1024, where a kernel takes longer to launch than to run.
  Index edge = stage.size < 2048 ? 512 : stage.size < 8192 ? 1024 : 2048;
  const std::unique_ptr<TileProgram> program = stage.cut({edge});

  // Larger tiles are no faster, but give the one scheduling thread an eighth as many steps. In
  // place, the result buffers would grow with them.
  if (stage.size >= 131072 && !program->is_in_place) return 2 * edge;

  // Where every operand is narrow, tiles grow longer until they hold as much as a square one.
  const Index square_bytes = edge * edge * element_bytes(program->precision());
  for (; edge < max_tile_edge; edge *= 2) {
    const std::unique_ptr<TileProgram> longer = stage.cut({2 * edge});
    if (longer->slot_bytes() > square_bytes || tile_count(*longer) < comfortable_slots) break;
  }
  return edge;
}

Index first_edge(const TiledStage& stage, std::optional<Index> requested) {
  return std::min(requested ? *requested : preferred_edge(stage), max_tile_edge);
}

}  // namespace

Index Tiling::least_bytes() const {
  return min_slots * program->slot_bytes() + inputs_per_step * program->deep_slot_bytes() +
         workspace_bytes();
}

std::optional<Tiling> choose_tiling(const TiledStage& stage, std::optional<Index> requested,
                                    Index budget) {
  Index edge = first_edge(stage, requested);
  if (edge < least_requested_edge && step_count(*stage.cut({edge})) > most_steps_on_request) {
    return std::nullopt;
  }
  while (true) {
    std::unique_ptr<TileProgram> program = stage.cut({edge});
    const Index slots = budget / program->slot_bytes();
    const std::optional<Index> smaller = shrink(stage, edge);
    const Index wanted = requested || !smaller
                             ? min_slots
                             : std::min(stage.strip_width ? comfortable_strips : comfortable_slots,
                                        tile_count(*program));
    if (slots >= wanted) return Tiling{edge, std::move(program)};
    if (!smaller) return std::nullopt;
    edge = *smaller;
  }
}

Index least_budget(const TiledStage& stage, std::optional<Index> requested) {
  Index edge = first_edge(stage, requested);
  while (const std::optional<Index> smaller = shrink(stage, edge)) edge = *smaller;
  return min_slots * stage.cut({edge})->slot_bytes();
}

}  // namespace tileblas
