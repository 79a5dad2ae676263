// TRMM and TRSM.
#include "blas/programs/blas_program.hpp"
#include "runtime/emulation/deep_inputs.hpp"

namespace tileblas::blas {
namespace {

/// TRMM and TRSM, all sixteen cases as one. A chain is a column of B's tiles if A is on the left,
/// and a row if it is on the right. Along it, tiles are counted from the tip of the triangle, so
/// that the rule is always that of a lower triangle on the left: tile i involves tiles 0 to i.
///
/// Each such tile X(l) gives a term of a sum. In a deep program, so does each whole group of them
/// that lies before tile i.
class Triangular : public BlasProgram {
 public:
  InputTile input(TileId id) const override {
    if (!is_deep(id)) return BlasProgram::input(id);
    const auto [line, group] = std::div(id - first_deep_input, groups_);
    const Range depth = tiles_from(first_stored(group), sizes_.edge, group_);
    const bool is_of_a = line < depth_;
    const Op lines = !is_of_a    ? lines_of_x()
                     : on_left() ? call_.op_a
                                 : emulation::lines_of_b(call_.op_a);
    const Range across = tiles_from(is_of_a ? place(line) : line - depth_, sizes_.edge);
    return {.matrix = lines_of(is_of_a ? a_.whole() : b_.whole(), lines, across, depth),
            .lines = lines};
  }

  Gathering gather(TileId id, std::byte* slot, std::byte* /*scratch*/) const final {
    const std::ldiv_t at = std::div(id - first_deep_input, groups_);
    if (at.quot < depth_) return {};
    return gather_in_line(*this, id, slot, group_, [&](Index k) {
      return Input{x(place(first_stored(at.rem) + k), at.quot - depth_)};
    });
  }

 protected:
  /// X is the result, or else B.
  Triangular(const Launch& call, TileSizes sizes, bool reads_results)
      : BlasProgram(call, {sizes.edge}),
        reads_results_(reads_results),
        group_(tiles_per_group(sizes)),
        groups_((depth_ - 1) / group_) {
    task_rows = depth_;
    task_cols = on_left() ? c_.cols() : c_.rows();
    is_in_place = is_mixed = true;
    lanes = 3;  // The kernels on the diagonal leave most of a GPU idle.
    if (reads_results) input_count = c_.end_id();
    add_deep_inputs(*this, (depth_ + task_cols) * groups_, sizes.edge, group_ * sizes.edge,
                    call.c.precision);
  }

  /// Of tile i, off the diagonal.
  Index term_count(Index i) const { return i / group_ + i % group_; }

  /// The last tile in that term of tile i.
  Index end_of_term(Index i, Index term) const {
    const Index groups = i / group_;
    return term < groups ? (term + 1) * group_ - 1 : groups * group_ + term - groups;
  }

  /// alpha * op(A)(i, term) * X(term), on whichever side. Past the last term comes the diagonal.
  Product term_of(Index i, Index chain, Index term, Index step, Scalar alpha) const {
    const Index l = end_of_term(i, term);
    if (l == i) return diagonal(step, a_.id(Op::none, place(i), place(i)), tile_of(b_, i, chain));
    Factor a = on_left() ? factor(call_.op_a, a_, place(i), place(l))
                         : factor(call_.op_a, a_, place(l), place(i));
    Factor other{Op::none, x(l, chain)};
    if (term < i / group_) {
      a.tile = first_deep_input + i * groups_ + term;
      other.tile = first_deep_input + (depth_ + chain) * groups_ + term;
    }
    return on_left() ? gemm(step, alpha, a, other) : gemm(step, alpha, other, a);
  }

  TileId tile_of(const auto& matrix, Index i, Index chain) const {
    return matrix.id(on_left() ? Op::none : Op::transpose, place(i), chain);
  }

  /// Its own inverse.
  Index place(Index i) const {
    const bool is_lower = (call_.uplo == Uplo::lower) == (call_.op_a == Op::none);
    return is_lower == on_left() ? i : depth_ - 1 - i;
  }

 private:
  TileId x(Index l, Index chain) const {
    return reads_results_ ? tile_of(c_, l, chain) : tile_of(b_, l, chain);
  }
  Op lines_of_x() const { return on_left() ? Op::transpose : Op::none; }
  Index first_stored(Index group) const {
    return std::min(place(group * group_), place((group + 1) * group_ - 1));
  }

  bool reads_results_;
  Index group_;  ///< Its tiles.
  Index groups_;
};

/// X(i) = A(i, i)^-1 * (alpha * B(i) - sum over l < i of A(i, l) * X(l)), and X overwrites B.
class Trsm final : public Triangular {
 public:
  Trsm(const Launch& call, TileSizes sizes) : Triangular(call, sizes, /*reads_results=*/true) {}

  Index step_count(Task task) const override { return term_count(task.row) + 1; }
  Step step(Task task, Index index) const override {
    return {Triangular::step(task, index).inputs, end_of_term(task.row, index)};
  }

  Product product(Task task, Index index) const override {
    return term_of(task.row, task.col, index, index, -1);
  }

  std::optional<TileId> result(Task task) const override { return tile_of(c_, task.row, task.col); }
  Output output(Task task) const override { return {c_.tile(tile_of(c_, task.row, task.col))}; }

  InputTile input(TileId id) const override {
    if (id < b_.end_id() || is_deep(id)) return Triangular::input(id);
    const auto [i, j] = c_.place_of(id);
    return {.matrix = c_.tile(i, j), .producer = on_left() ? Task{place(i), j} : Task{place(j), i}};
  }
};

/// B(i) = alpha * sum over l <= i of A(i, l) * B(l). The last tile is written first, since the
/// others do not need it. Each sum starts on the diagonal, whose kernel cannot add.
class Trmm final : public Triangular {
 public:
  Trmm(const Launch& call, TileSizes sizes) : Triangular(call, sizes, /*reads_results=*/false) {
    moves_elements = true;
  }

  Index step_count(Task task) const override { return term_count(tile_for(task)) + 1; }
  Step step(Task task, Index index) const override {
    const Index i = tile_for(task), term = term_count(i) - index;
    const Index first = term > 0 ? end_of_term(i, term - 1) + 1 : 0;
    const Step step = Triangular::step(task, index);
    // A group comes just after its tiles, so that it is gathered from them and not uploaded again.
    return {step.inputs, depth_ - 1 - first + (is_deep(step) ? 1 : 0)};
  }

  Product product(Task task, Index index) const override {
    const Index i = tile_for(task);
    return term_of(i, task.col, term_count(i) - index, index, call_.alpha);
  }

  Launches kernels(Task task, Index index, const Operands& tiles) const override {
    Launches launches = Triangular::kernels(task, index, tiles);
    if (index == 0) launches.add(launches.all().front().as(Operation::redo_trmm));
    return launches;
  }

  Output output(Task task) const override {
    return {c_.tile(tile_of(c_, tile_for(task), task.col))};
  }

 private:
  Index tile_for(Task task) const { return depth_ - 1 - task.row; }
};

}  // namespace

std::unique_ptr<TileProgram> cut_trmm(const Launch& call, TileSizes sizes) {
  return std::make_unique<Trmm>(call, sizes);
}

std::unique_ptr<TileProgram> cut_trsm(const Launch& call, TileSizes sizes) {
  return std::make_unique<Trsm>(call, sizes);
}

}  // namespace tileblas::blas
