// Each level-3 routine as a tile program, for every precision, side, triangle and transpose.
#include "blas/programs/programs.hpp"

#include <algorithm>
#include <cmath>

#include "blas/programs/tiled_matrix.hpp"

namespace tileblas {
namespace {

/// What the routines have in common: their operands in tiles, and a task for each tile of C.
class BlasProgram : public TileProgram {
 public:
  BlasProgram(const Call& call, Index edge)
      : call_(call.kernel),
        a_(call.a, edge),
        b_(call.b, edge, call.b == call.a ? 0 : a_.end_id()),
        c_(call.c, edge, b_.end_id()),
        whole_c_(call.c),
        depth_(ceil_div(call.depth(), edge)) {}

  Index task_rows() const override { return c_.rows(); }
  Index task_cols() const override { return c_.cols(); }
  Index step_count(Task /*task*/) const override { return depth_; }
  Output output(Task task) const override { return {c_.tile(task.row, task.col), call_.beta}; }
  std::optional<Matrix> whole_output() const override {
    return fills_triangle(call_.routine) ? std::nullopt : std::optional(whole_c_);
  }

  Index input_count() const override { return b_.end_id(); }
  ConstMatrix input(TileId id) const override {
    return id < b_.end_id() ? (id < a_.end_id() ? a_ : b_).tile(id) : c_.tile(id);
  }

  Index slot_bytes() const override {
    return std::max({a_.slot_bytes(), b_.slot_bytes(), c_.slot_bytes()});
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

  static Step gemm(Index step, Scalar alpha, Factor left, Factor right) {
    return {{.op_a = left.op, .op_b = right.op, .alpha = alpha, .beta = beta_of(step)},
            {left.tile, right.tile}};
  }

  /// The call's own routine, for a tile on the diagonal.
  Step diagonal(Index step, TileId a, TileId b) const {
    Kernel kernel = call_;
    kernel.beta = beta_of(step);
    return {kernel, {a, b}};
  }

  bool is_stored(Index i, Index j) const { return call_.uplo == Uplo::upper ? i <= j : i >= j; }
  bool on_left() const { return call_.side == Side::left; }

  Kernel call_;
  TiledMatrix<const std::byte> a_;
  TiledMatrix<const std::byte> b_;  ///< With a's numbers if it is a, so that its tiles travel once.
  TiledMatrix<std::byte> c_;
  Matrix whole_c_;
  Index depth_;
};

/// C(i, j) = alpha * sum over l of op(A)(i, l) * op(B)(l, j) + beta * C(i, j)
class Gemm : public BlasProgram {
 public:
  using BlasProgram::BlasProgram;

  Step step(Task task, Index l) const override {
    return gemm(l, call_.alpha, factor(call_.op_a, a_, task.row, l),
                factor(call_.op_b, b_, l, task.col));
  }
};

/// A GEMM in which each tile of A that is not stored is the mirror image of one that is.
class Symm final : public BlasProgram {
 public:
  using BlasProgram::BlasProgram;

  Step step(Task task, Index l) const override {
    const auto [i, j] = task;
    const Factor a = on_left() ? symmetric(i, l) : symmetric(l, j);
    const Factor b = on_left() ? factor(Op::none, b_, l, j) : factor(Op::none, b_, i, l);
    if (l == (on_left() ? i : j)) return diagonal(l, a.tile, b.tile);
    return on_left() ? gemm(l, call_.alpha, a, b) : gemm(l, call_.alpha, b, a);
  }

 private:
  Factor symmetric(Index i, Index j) const {
    return factor(is_stored(i, j) ? Op::none : mirror_op(call_.routine), a_, i, j);
  }
};

/// One triangle of a GEMM. A diagonal tile is computed whole, and half of it is written.
class Gemmt : public Gemm {
 public:
  using Gemm::Gemm;

  Index step_count(Task task) const override { return is_stored(task.row, task.col) ? depth_ : 0; }

  Output output(Task task) const override {
    Output output = Gemm::output(task);
    if (task.row == task.col) output.triangle = call_.uplo;
    output.has_real_diagonal = is_hermitian(call_.routine);
    return output;
  }
};

/// One triangle of alpha * op(A) * op(B)' + beta * C, where B is A and ' is the mirror image.
class Syrk : public Gemmt {
 public:
  using Gemmt::Gemmt;

  Step step(Task task, Index l) const override {
    if (task.row != task.col) return term(task, l, l, call_.alpha, a_, b_);
    return diagonal(l, a_.id(call_.op_a, task.row, l), b_.id(call_.op_a, task.row, l));
  }

 protected:
  /// alpha * op(X)(i, l) * op(Y)(j, l)'
  Step term(Task task, Index step, Index l, Scalar alpha, const auto& x, const auto& y) const {
    const Op mirrored = call_.op_a == Op::none ? mirror_op(call_.routine) : Op::none;
    return gemm(step, alpha, factor(call_.op_a, x, task.row, l), factor(mirrored, y, l, task.col));
  }
};

/// The same with any B, plus its mirror image. A diagonal step makes both terms at once.
class Syr2k final : public Syrk {
 public:
  using Syrk::Syrk;

  Index step_count(Task task) const override {
    return Syrk::step_count(task) * (task.row == task.col ? 1 : 2);
  }
  Index panel(Task task, Index index) const override {
    return task.row == task.col ? 2 * index : index;
  }

  Step step(Task task, Index index) const override {
    if (task.row == task.col) return Syrk::step(task, index);
    if (index % 2 == 0) return term(task, index, index / 2, call_.alpha, a_, b_);
    const Scalar alpha = is_hermitian(call_.routine) ? std::conj(call_.alpha) : call_.alpha;
    return term(task, index, index / 2, alpha, b_, a_);
  }
};

/// TRMM and TRSM, all sixteen cases as one. A chain is a column of B's tiles if A is on the left,
/// and a row if it is on the right. Along it, tiles are counted from the tip of the triangle, so
/// that the rule is always that of a lower triangle on the left: tile i involves tiles 0 to i.
class Triangular : public BlasProgram {
 public:
  using BlasProgram::BlasProgram;

  Index task_rows() const override { return depth_; }
  Index task_cols() const override { return on_left() ? c_.cols() : c_.rows(); }
  bool is_in_place() const override { return true; }

 protected:
  TileId tile_of(const auto& matrix, Index i, Index chain) const {
    return matrix.id(on_left() ? Op::none : Op::transpose, place(i), chain);
  }

  /// alpha * op(A)(i, l) * x, on whichever side.
  Step off_diagonal(Index step, Scalar alpha, Index i, Index l, TileId x) const {
    return on_left() ? gemm(step, alpha, factor(call_.op_a, a_, place(i), place(l)), {Op::none, x})
                     : gemm(step, alpha, {Op::none, x}, factor(call_.op_a, a_, place(l), place(i)));
  }

  Step on_diagonal(Index step, Index i, Index chain) const {
    return diagonal(step, a_.id(Op::none, place(i), place(i)), tile_of(b_, i, chain));
  }

 private:
  Index place(Index i) const {
    const bool is_lower = (call_.uplo == Uplo::lower) == (call_.op_a == Op::none);
    return is_lower == on_left() ? i : depth_ - 1 - i;
  }
};

/// X(i) = A(i, i)^-1 * (alpha * B(i) - sum over l < i of A(i, l) * X(l)), and X overwrites B.
class Trsm final : public Triangular {
 public:
  using Triangular::Triangular;

  Index step_count(Task task) const override { return task.row + 1; }

  Step step(Task task, Index l) const override {
    const auto [i, chain] = task;
    return l < i ? off_diagonal(l, -1, i, l, tile_of(c_, l, chain)) : on_diagonal(l, i, chain);
  }

  std::optional<TileId> result(Task task) const override { return tile_of(c_, task.row, task.col); }
  Output output(Task task) const override { return {c_.tile(tile_of(c_, task.row, task.col))}; }
  Index input_count() const override { return c_.end_id(); }
};

/// B(i) = alpha * sum over l <= i of A(i, l) * B(l). The last tile is written first, since the
/// others do not need it. Each sum starts on the diagonal, whose kernel cannot add.
class Trmm final : public Triangular {
 public:
  using Triangular::Triangular;

  Index step_count(Task task) const override { return depth_ - task.row; }
  Index panel(Task task, Index index) const override { return task.row + index; }

  Step step(Task task, Index index) const override {
    const Index i = depth_ - 1 - task.row;
    if (index == 0) return on_diagonal(index, i, task.col);
    return off_diagonal(index, call_.alpha, i, i - index, tile_of(b_, i - index, task.col));
  }

  Output output(Task task) const override {
    return {c_.tile(tile_of(c_, depth_ - 1 - task.row, task.col))};
  }
};

std::unique_ptr<TileProgram> cut(const Call& call, Index edge) {
  switch (call.kernel.routine) {
    case Routine::gemm: return std::make_unique<Gemm>(call, edge);
    case Routine::gemmt: return std::make_unique<Gemmt>(call, edge);
    case Routine::symm:
    case Routine::hemm: return std::make_unique<Symm>(call, edge);
    case Routine::syrk:
    case Routine::herk: return std::make_unique<Syrk>(call, edge);
    case Routine::syr2k:
    case Routine::her2k: return std::make_unique<Syr2k>(call, edge);
    case Routine::trmm: return std::make_unique<Trmm>(call, edge);
    default: return std::make_unique<Trsm>(call, edge);
  }
}

}  // namespace

Problem problem_of(const Call& call) {
  return {std::llround(std::cbrt(call.flops() / call.flops_per_product())),
          [call](Index edge) { return cut(call, edge); }};
}

}  // namespace tileblas
