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

Step Solve::step(Task task, Index index) const {
  if (index == 0) return {only(old(strip_of(task)), strips_of(strip_of(task)).all())};
  const auto [triangle, l] = sweep_at(index);
  return {only(writes_a_ ? result_of(l) : old(l), a_.stored(l, triangle.uplo)), index - 1};
}

Launches Solve::kernels(Task /*task*/, Index index, const Operands& tiles) const {
  Launches launches;
  index == 0 ? launches.add(copy(tiles.inputs[0], tiles.accumulator))
             : substitute(index, tiles, launches);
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
  Getrs(const Call& call, Index width)
      : Solve(call, {call.a, width}, width, lu_sweeps(call.op), /*writes_a=*/false, call.a.rows),
        pivots_(call.a.rows) {
    for (Index i = 0; i < call.a.rows; ++i) pivots_[i] = static_cast<Note>(call.pivots[i]);
  }

  InputTile input(TileId id) const override {
    InputTile tile = Solve::input(id);
    if (id == old(0)) tile.notes = pivots_;
    return tile;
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

using Sweeps = std::vector<Triangle>(const Call& call);
std::vector<Triangle> getrs_sweeps(const Call& call) { return lu_sweeps(call.op); }
std::vector<Triangle> potrs_sweeps(const Call& call) { return cholesky_sweeps(call.uplo); }
std::vector<Triangle> trtrs_sweeps(const Call& call) { return {{call.uplo, call.op, call.diag}}; }

template <Sweeps sweeps>
std::unique_ptr<TileProgram> cut_solve(const Call& call, Index width) {
  return std::make_unique<Solve>(call, Strips(call.a, width), width, sweeps(call));
}

template <Sweeps sweeps>
std::vector<Kernel> as_kernels(const Call& call) {
  std::vector<Kernel> kernels;
  for (const Triangle triangle : sweeps(call))
    kernels.push_back(solve(Side::left, triangle, {}, {}).kernel);
  return kernels;
}

}  // namespace

constinit const Driver drivers::getrs{
    .read = [](Reader& in) { in.op().order().right_hand_sides().a().given_pivots().b(); },
    .stages = in_turn<cut_as<Getrs>>,
    .cost = solver_cost<0>,
    .suits_a_device = can_divide_by_diagonal,
    .solves = as_kernels<getrs_sweeps>};

constinit const Driver drivers::potrs{
    .read = [](Reader& in) { in.uplo().order().right_hand_sides().a().b(); },
    .stages = in_turn<cut_solve<potrs_sweeps>>,
    .cost = solver_cost<0>,
    .triangles = 1,
    .suits_a_device = can_divide_by_diagonal,
    .solves = as_kernels<potrs_sweeps>};

constinit const Driver drivers::trtrs{
    .read = [](Reader& in) { in.uplo().op().diag().order().right_hand_sides().a().b(); },
    .stages = in_turn<cut_solve<trtrs_sweeps>>,
    .cost = solver_cost<0, 1>,
    .triangles = 1,
    .suits_a_device = can_divide_by_diagonal,
    .solves = as_kernels<trtrs_sweeps>,
    .returns_early = returns_if_singular};

}  // namespace tileblas::lapack
