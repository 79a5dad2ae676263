#pragma once

#include <algorithm>
#include <utility>

#include "blas/programs/programs.hpp"
#include "blas/programs/tiled_matrix.hpp"
#include "runtime/emulation/launches.hpp"

namespace tileblas::blas {

/// One kernel, applied to two input tiles and the accumulator.
struct Product {
  Kernel kernel;
  std::array<TileId, inputs_per_step> tiles{};
};

/// What the routines have in common: their operands in tiles, and a task for each tile of C. Given
/// a depth, all the inputs are deep.
class BlasProgram : public TileProgram {
 public:
  BlasProgram(const Launch& call, TileSizes sizes)
      : call_(call.kernel),
        sizes_(sizes),
        a_(call.a, shape_for(call_.op_a)),
        b_(call.b, shape_for(lines_of_b()), shares_tiles(call) ? 0 : a_.end_id()),
        c_(call.c, {sizes.edge, sizes.edge}, b_.end_id()),
        depth_(ceil_div(call.depth(), sizes.depth.value_or(sizes.edge))) {
    task_rows = c_.rows();
    task_cols = c_.cols();
    input_count = b_.end_id();
    whole_output = call.c;
    tile_bytes = std::max({a_.slot_bytes(), b_.slot_bytes(), c_.slot_bytes()});
    if (!sizes.depth) return;
    const Matrix c = c_.tile(0, 0);
    first_deep_input = 0;
    deep_tile_bytes = std::exchange(tile_bytes, c_.slot_bytes());
    planes_bytes = emulation::planes_bytes(std::max(c.rows, c.cols), *sizes.depth, c.precision);
  }

  Index step_count(Task /*task*/) const override { return depth_; }
  virtual Product product(Task task, Index index) const = 0;

  Step step(Task task, Index index) const override {
    const auto [a, b] = product(task, index).tiles;
    return {{Input{a}, Input{b}}, index};
  }
  Launches kernels(Task task, Index index, const Operands& tiles) const override {
    return {{product(task, index).kernel, tiles.inputs[0], tiles.inputs[1], tiles.accumulator}};
  }

  Output output(Task task) const override { return {c_.tile(task.row, task.col), call_.beta}; }

  InputTile input(TileId id) const override {
    if (id < a_.end_id()) return {.matrix = a_.tile(id), .lines = call_.op_a};
    if (id < b_.end_id()) return {.matrix = b_.tile(id), .lines = lines_of_b()};
    return {c_.tile(id)};
  }

 protected:
  /// A stored tile, and what is applied to it.
  struct Factor {
    Op op;
    TileId tile;
  };

  /// Tile (i, j) of op(matrix).
  static Factor factor(Op op, const auto& matrix, Index i, Index j) {
    return {op, matrix.id(op, i, j)};
  }

  /// The first step of a task starts its sum, and the others add to it.
  static Scalar beta_of(Index step) { return step == 0 ? 0 : 1; }

  static Product gemm(Index step, Scalar alpha, Factor left, Factor right) {
    return {{.op_a = left.op, .op_b = right.op, .alpha = alpha, .beta = beta_of(step)},
            {left.tile, right.tile}};
  }

  /// The call's own routine, for a tile on the diagonal.
  Product diagonal(Index step, TileId a, TileId b) const {
    Kernel kernel = call_;
    kernel.beta = beta_of(step);
    return {kernel, {a, b}};
  }

  bool is_stored(Index i, Index j) const { return call_.uplo == Uplo::upper ? i <= j : i >= j; }
  bool on_left() const { return call_.side == Side::left; }

  /// A rank update treats b as it does a.
  Op lines_of_b() const {
    return call_.operation == Operation::gemm ? emulation::lines_of_b(call_.op_b) : call_.op_a;
  }
  TileShape shape_for(Op lines) const {
    const Index depth = sizes_.depth.value_or(sizes_.edge);
    return lines == Op::none ? TileShape{sizes_.edge, depth} : TileShape{depth, sizes_.edge};
  }
  /// Planes that are scaled by rows cannot serve as columns.
  bool shares_tiles(const Launch& call) const {
    return call.b == call.a &&
           (!sizes_.depth || (call_.op_a == Op::none) == (lines_of_b() == Op::none));
  }

  Kernel call_;
  TileSizes sizes_;
  TiledMatrix<const std::byte> a_;
  TiledMatrix<const std::byte> b_;  ///< With a's numbers if it is a, so that its tiles travel once.
  TiledMatrix<std::byte> c_;
  Index depth_;
};

}  // namespace tileblas::blas
