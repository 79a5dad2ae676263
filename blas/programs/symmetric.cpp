// SYMM and HEMM.
#include "blas/programs/blas_program.hpp"
#include "runtime/emulation/deep_inputs.hpp"

namespace tileblas::blas {
namespace {

/// A GEMM in which each tile of A that is not stored is the mirror image of one that is.
class Symm : public BlasProgram {
 public:
  using BlasProgram::BlasProgram;

  Product product(Task task, Index l) const override {
    const auto [i, j] = task;
    const Factor a = on_left() ? symmetric(i, l) : symmetric(l, j);
    const Factor b = on_left() ? factor(Op::none, b_, l, j) : factor(Op::none, b_, i, l);
    if (l == (on_left() ? i : j)) return diagonal(l, a.tile, b.tile);
    return on_left() ? gemm(l, call_.alpha, a, b) : gemm(l, call_.alpha, b, a);
  }

 protected:
  Factor symmetric(Index i, Index j) const {
    return factor(is_stored(i, j) ? Op::none : mirror_op(call_.operation), a_, i, j);
  }
};

/// Every step is a deep GEMM. A strip of A is gathered from the stored tiles, and the device makes
/// their mirror images.
class DeepSymm final : public Symm {
 public:
  DeepSymm(const Launch& call, TileSizes sizes)
      : Symm(call, {sizes.edge}),
        group_(std::min(tiles_per_group(sizes), depth_)),
        left_(on_left() ? call.a : call.b, {sizes.edge, group_ * sizes.edge}, input_count),
        right_(on_left() ? call.b : call.a, {group_ * sizes.edge, sizes.edge}, left_.end_id()) {
    add_deep_inputs(*this, right_.end_id() - input_count, sizes.edge, left_.tile(0, 0).cols,
                    call.c.precision);
    moves_elements = true;
  }

  Index step_count(Task /*task*/) const override { return left_.cols(); }

  Product product(Task task, Index l) const override {
    return gemm(l, call_.alpha, factor(Op::none, left_, task.row, l),
                factor(Op::none, right_, l, task.col));
  }

  InputTile input(TileId id) const override {
    if (!is_deep(id)) return Symm::input(id);
    if (id < left_.end_id()) return {left_.tile(id)};
    return {.matrix = right_.tile(id), .lines = Op::transpose};
  }

  Gathering gather(TileId id, std::byte* slot, std::byte* scratch) const override {
    if ((id < left_.end_id()) != on_left()) return {};
    const InputTile deep = input(id);
    const Matrix strip = device_layout(deep.matrix, slot);
    const Matrix mirrored =
        device_layout({nullptr, strip.precision, strip.cols, strip.rows}, scratch);
    const Op across = on_left() ? Op::transpose : Op::none, mirror = mirror_op(call_.operation);
    const auto [row, col] = on_left() ? left_.place_of(id) : right_.place_of(id);
    const auto [line, first] =
        on_left() ? std::pair(row, col * group_) : std::pair(col, row * group_);

    Gathering gathering;
    for (Index l = first; l < std::min(first + group_, depth_); ++l) {
      const Range lines = tiles_from(0, sizes_.edge), depth = tiles_from(l - first, sizes_.edge);
      const Matrix place = lines_of(strip, deep.lines, lines, depth);
      const Factor a = on_left() ? symmetric(line, l) : symmetric(l, line);
      const Matrix to = a.op == Op::none ? place : lines_of(mirrored, across, lines, depth);
      gathering.pieces.add({{a.tile}, to});
      if (a.op != Op::none)
        gathering.kernels.add({{.operation = Operation::transpose, .op_b = mirror}, {}, to, place});
      if (l == line)
        gathering.kernels.add(
            {{.operation = Operation::mirror, .op_a = mirror, .uplo = call_.uplo}, {}, {}, place});
    }
    return gathering;
  }

 private:
  Index group_;
  TiledMatrix<const std::byte> left_;  ///< The two factors, in strips.
  TiledMatrix<const std::byte> right_;
};

}  // namespace

std::unique_ptr<TileProgram> cut_symm(const Launch& call, TileSizes sizes) {
  if (sizes.depth && call.a.rows > sizes.edge) return std::make_unique<DeepSymm>(call, sizes);
  return std::make_unique<Symm>(call, TileSizes{sizes.edge});
}

}  // namespace tileblas::blas
