// TRTRS, POTRS and GETRS.
#include "lapack/programs/solve.hpp"

namespace tileblas::lapack {

std::vector<Triangle> lu_sweeps(Op op) {
  const Triangle l{Uplo::lower, op, Diag::unit};
  const Triangle u{Uplo::upper, op};
  return op == Op::none ? std::vector{l, u} : std::vector{u, l};
}

std::vector<Triangle> cholesky_sweeps(Uplo uplo) {
  const Triangle plain{uplo};
  const Triangle adjoint{uplo, Op::adjoint};
  return uplo == Uplo::lower ? std::vector{plain, adjoint} : std::vector{adjoint, plain};
}

std::pair<Triangle, Index> Solve::sweep_at(Index step) const {
  const Triangle triangle = sweeps_[(step - 1) / panels_];
  const Index turn = (step - 1) % panels_;
  const bool goes_down = (triangle.uplo == Uplo::lower) == (triangle.op == Op::none);
  return {triangle, goes_down ? turn : panels_ - 1 - turn};
}

Inputs Solve::inputs(Task task, Index step) const {
  if (step == 0) return only(old(strip_of(task)), strips_of(strip_of(task)).all());
  const auto [triangle, l] = sweep_at(step);
  return only(writes_a_ ? result_of(l) : old(l), a_.stored(l, triangle.uplo));
}

Launches Solve::kernels(Task /*task*/, Index step, const Operands& tiles) const {
  Launches launches;
  step == 0 ? launches.add(copy(tiles.inputs[0], tiles.accumulator))
            : substitute(step, tiles, launches);
  return launches;
}

void Solve::substitute(Index step, const Operands& tiles, Launches& launches) const {
  const auto [triangle, l] = sweep_at(step);
  const Range on = a_.diagonal(l);
  const Range off = a_.beside(l, triangle.uplo);
  // The last panel of a wide matrix has more columns than it has pivots.
  ConstMatrix strip = tiles.inputs[0];
  (a_.are_rows() ? strip.rows : strip.cols) = on.size();
  const Matrix x_on = b_.part(tiles.accumulator, on);
  const Matrix x_off = b_.part(tiles.accumulator, off);

  const bool is_column_of_t = (triangle.op == Op::none) != a_.are_rows();
  // x(l) = T(l, l)^-1 * (x(l) - T(l, off) * x(off))
  if (!is_column_of_t)
    launches.add(subtract_product(triangle.op, a_.part(strip, off), x_off, x_on));
  launches.add(solve(Side::left, triangle, a_.part(strip, on), x_on));
  // x(off) -= T(off, l) * x(l)
  if (is_column_of_t) launches.add(subtract_product(triangle.op, a_.part(strip, off), x_on, x_off));
}

namespace {

/// All the row swaps come before the sweeps, or are undone after those of a transpose. Either way
/// the step that is next to them reads A's first strip, so the pivots travel with that.
class Getrs final : public Solve {
 public:
  Getrs(const Arguments& call, Index width)
      : Solve(call, {call.a, width}, width, lu_sweeps(call.op), /*writes_a=*/false, call.a.rows),
        pivots_(call.a.rows) {
    for (Index i = 0; i < call.a.rows; ++i) pivots_[i] = static_cast<Note>(call.pivots[i]);
  }

  std::span<const Note> notes_of(TileId tile) const override {
    return tile == old(0) ? pivots_ : std::span<const Note>();
  }

  Launches kernels(Task task, Index step, const Operands& tiles) const override {
    if (step == 0) return Solve::kernels(task, step, tiles);
    const auto permute = [&](Operation operation) {
      return Launch{.kernel = {operation},
                    .c = tiles.accumulator,
                    .notes = {tiles.input_notes, pivots_.size()}};
    };
    Launches launches;
    if (call_.op == Op::none && step == 1) launches.add(permute(Operation::swap_rows));
    substitute(step, tiles, launches);
    if (call_.op != Op::none && step == step_count(task) - 1)
      launches.add(permute(Operation::unswap_rows));
    return launches;
  }

 private:
  std::vector<Note> pivots_;
};

}  // namespace

std::unique_ptr<TileProgram> cut_getrs(const Arguments& call, Index width) {
  return std::make_unique<Getrs>(call, width);
}

std::unique_ptr<TileProgram> cut_potrs(const Arguments& call, Index width) {
  return std::make_unique<Solve>(call, Strips(call.a, width), width, cholesky_sweeps(call.uplo));
}

std::unique_ptr<TileProgram> cut_trtrs(const Arguments& call, Index width) {
  return std::make_unique<Solve>(call, Strips(call.a, width), width,
                                 std::vector{Triangle{call.uplo, call.op, call.diag}});
}

}  // namespace tileblas::lapack
