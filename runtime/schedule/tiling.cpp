#include "runtime/schedule/tiling.hpp"

#include <algorithm>

#include "runtime/schedule/command.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

/// Below this edge a device is far slower than the CPU, so only a request goes lower.
constexpr Index smallest_useful_edge = 32;

/// A 4 x 4 block and two panels. With fewer slots, smaller tiles overlap better.
constexpr Index comfortable_slots = 32;

Index tile_count(const TileProgram& program) { return program.grid_size() + program.input_count(); }

Index preferred_edge(const Problem& problem) {
  // cuBLAS needs 2048 for its full rate, but a smaller call gains more from starting sooner. Only
  // the smallest go below 1024, where a kernel takes longer to launch than to run.
  Index edge = problem.size < 2048 ? 512 : problem.size < 8192 ? 1024 : 2048;
  const std::unique_ptr<TileProgram> program = problem.cut(edge);

  // Larger tiles are no faster, but give the one scheduling thread an eighth as many steps. In
  // place, the result buffers would grow with them.
  if (problem.size >= 131072 && !program->is_in_place()) return 2 * edge;

  // Where every operand is narrow, tiles grow longer until they hold as much as a square one.
  const Index square_bytes = edge * edge * element_bytes(program->input(0).precision);
  for (; edge < max_tile_edge; edge *= 2) {
    const std::unique_ptr<TileProgram> longer = problem.cut(2 * edge);
    if (longer->slot_bytes() > square_bytes || tile_count(*longer) < comfortable_slots) break;
  }
  return edge;
}

}  // namespace

std::optional<Tiling> choose_tiling(const Problem& problem, std::optional<Index> requested,
                                    Index budget) {
  Index edge = std::min(requested ? *requested : preferred_edge(problem), max_tile_edge);
  while (true) {
    std::unique_ptr<TileProgram> program = problem.cut(edge);
    const Index slots = budget / program->slot_bytes();
    const bool can_shrink = edge > smallest_useful_edge;
    const Index wanted =
        requested || !can_shrink ? min_slots : std::min(comfortable_slots, tile_count(*program));
    if (slots >= wanted) return Tiling{edge, std::move(program)};
    if (!can_shrink) return std::nullopt;
    edge = std::max(edge / 2, smallest_useful_edge);
  }
}

}  // namespace tileblas
