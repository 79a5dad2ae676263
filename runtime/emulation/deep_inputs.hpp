// For programs that have deep inputs beside their ordinary tiles.
#pragma once

#include "runtime/emulation/launches.hpp"
#include "runtime/problem.hpp"

namespace tileblas {

/// How many tiles long a deep input is. Without deep steps, it is more than any matrix has.
inline Index tiles_per_group(TileSizes sizes) {
  return sizes.depth ? ceil_div(*sizes.depth, sizes.edge) : std::numeric_limits<Note>::max();
}

/// Adds `count` inputs, of at most that many lines and that depth.
inline void add_deep_inputs(ProgramTraits& program, Index count, Index lines, Index depth,
                            Precision precision) {
  if (count == 0) return;
  program.first_deep_input = program.input_count;
  program.input_count += count;
  program.deep_tile_bytes = std::max(device_bytes({nullptr, precision, lines, depth}),
                                     device_bytes({nullptr, precision, depth, lines}));
  program.planes_bytes = emulation::planes_bytes(lines, depth, precision);
}

/// The block of x that has those rows and columns of op(x), as far as they exist.
template <class Byte>
BasicMatrix<Byte> lines_of(BasicMatrix<Byte> x, Op op, Range lines, Range depth) {
  const auto [rows, cols] = op == Op::none ? std::pair(lines, depth) : std::pair(depth, lines);
  return x.block(rows.first, cols.first, std::min(rows.end, x.rows) - rows.first,
                 std::min(cols.end, x.cols) - cols.first);
}

/// Tile `index` and the `count` - 1 after it, in elements.
inline Range tiles_from(Index index, Index edge, Index count = 1) {
  return {index * edge, (index + count) * edge};
}

/// Gathers a deep input from `piece(0)` to `piece(count - 1)`, which lie in that order.
Gathering gather_in_line(const TileProgram& program, TileId tile, std::byte* slot, Index count,
                         auto piece) {
  const InputTile deep = program.input(tile);
  const Matrix whole = device_layout(deep.matrix, slot);
  Gathering gathering;
  for (Index number = 0, depth = 0; number < count; ++number) {
    const Input from = piece(number);
    Block place = program.block_of(from);
    const bool is_by_rows = deep.lines == Op::none;
    place.row = is_by_rows ? 0 : depth;
    place.col = is_by_rows ? depth : 0;
    depth += is_by_rows ? place.cols : place.rows;
    gathering.pieces.add({from, whole.block(place)});
  }
  return gathering;
}

}  // namespace tileblas
