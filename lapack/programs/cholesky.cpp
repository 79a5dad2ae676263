// POTRF and POSV.
#include <cmath>

#include "lapack/programs/factorisation.hpp"

namespace tileblas::lapack {
namespace {

/// In block columns of the lower triangle, from the diagonal down:
///
///   L(j) = (A(j) - sum over l < j of L(l) * L(j, l)') * L(j, j)'^-1
///
/// where L(j, j) is the factor of that difference's diagonal block. The upper triangle is its
/// mirror image, in block rows.
class Cholesky final : public Factorisation {
 public:
  Cholesky(const Call& call, TileSizes sizes)
      : Factorisation(call, {call.a, sizes.edge, call.uplo == Uplo::upper}, sizes.edge,
                      cholesky_sweeps(call.uplo), 1) {
    needs_solver = true;
    groups_ = {a_, sizes, /*is_backwards=*/false};
    groups_.add_inputs(*this, groups_.before(panels_ - 1), result_of(0));
  }

  /// A strip is loaded, takes whole groups block by block, and then takes the strips that are left.
  Index step_count(Task task) const override {
    if (!is_of_a(task)) return Solve::step_count(task);
    return 1 + deep_steps(task.row) + task.row - groups_.before(task.row) * groups_.size();
  }

  Step step(Task task, Index index) const override {
    const Index j = task.row;
    if (!is_of_a(task)) {
      const Step step = Solve::step(task, index);
      return {step.inputs, layer_of_strip(step.layer)};
    }
    if (const auto place = deep_place(j, index))
      return {groups_.outer_product_inputs(*place, j), layer(*place)};
    const Index l = j - (step_count(task) - index);
    return {only(index == 0 ? old(j) : result_of(l), a_.stored(j, call_.uplo)),
            index == 0 ? 0 : layer_of_strip(l), ends_in_a_panel(task, index)};
  }

  Launches kernels(Task task, Index step, const Operands& tiles) const override {
    if (!is_of_a(task)) return Solve::kernels(task, step, tiles);
    if (const auto place = deep_place(task.row, step))
      return {groups_.outer_product(*place, -1, tiles)};
    const Uplo uplo = call_.uplo;
    const Range on = a_.diagonal(task.row);
    const Range off = a_.after(task.row);
    const ConstMatrix& x = tiles.inputs[0];
    const Matrix sum_on = a_.part(tiles.accumulator, on);
    const Matrix sum_off = a_.part(tiles.accumulator, off);

    Launches launches;
    if (step == 0) {
      launches.add(copy_triangle(uplo, a_.part(x, on), sum_on, /*has_real_diagonal=*/true));
      launches.add(copy(a_.part(x, off), sum_off));
    } else {
      add_outer_product(a_, uplo, task.row, -1, x, tiles.accumulator, launches);
    }
    if (ends_in_a_panel(task, step)) {
      launches.add({.kernel = {.operation = Operation::potrf, .uplo = uplo},
                    .c = sum_on,
                    .notes = {tiles.notes, 1}});
      launches.add(
          solve(a_.are_rows() ? Side::left : Side::right, {uplo, Op::adjoint}, sum_on, sum_off));
    }
    return launches;
  }

  Output output(Task task) const override {
    if (!is_of_a(task)) return Solve::output(task);
    Output output = a_.triangle_of(task.row, call_.uplo);
    output.note_count = 1;
    return output;
  }

  Acceptance accept(Task task, ConstMatrix values, const Note* notes) override {
    if (!is_of_a(task)) return Acceptance::write;
    with_element_type(values.precision, [&]<class T>(T /*zero*/) {
      look_for_failure<T>(task.row, values, notes[0]);
    });
    return info_ == 0 ? Acceptance::write : Acceptance::end_pass;
  }

  Sequel finish_pass(CpuKernel /*cpu*/) override {
    call_.info.set(0, info_);
    return Sequel::done;
  }

 private:
  Index deep_steps(Index j) const { return groups_.before(j) * (panels_ - j); }
  std::optional<StripGroups::Place> deep_place(Index j, Index step) const {
    if (step == 0 || step > deep_steps(j)) return std::nullopt;
    return StripGroups::Place{(step - 1) / (panels_ - j), j + (step - 1) % (panels_ - j)};
  }

  /// A group has a layer for each of its strips, and then one for each of its blocks below them.
  Index layer(StripGroups::Place at) const {
    return at.group * panels_ - at.group * (at.group + 1) / 2 * groups_.size() + at.row;
  }
  Index layer_of_strip(Index l) const {
    return layer({std::min(l / groups_.size(), groups_.before(panels_ - 1)), l});
  }

  /// Not every library takes a NaN for a failure, so the diagonal is checked too. After a failure
  /// only the leading minor up to it is written, and only its numbers.
  template <class T>
  void look_for_failure(Index j, ConstMatrix values, Note reported) {
    const auto value = [&](Index row, Index col) {
      return reinterpret_cast<const T*>(values.column(col))[row];
    };
    const Range on = a_.diagonal(j);
    Index order = 1;
    while (order <= on.size() && order != reported && std::real(value(order - 1, order - 1)) > 0)
      ++order;
    if (order > on.size()) return;

    info_ = on.first + order;
    for (Index col = 0; col < order; ++col) {
      for (Index row = 0; row < order; ++row) {
        const T x = value(row, col);
        const bool is_stored = call_.uplo == Uplo::upper ? row <= col : row >= col;
        if (is_stored && std::isfinite(std::abs(x)))
          element<T>(call_.a, on.first + row, on.first + col) = x;
      }
    }
  }

  Index info_ = 0;
};

/// scipy's `solve` tries Cholesky on any symmetric matrix.
bool begins_indefinite(const Call& call) {
  constexpr Index glance = 128;
  return with_element_type(call.a.precision, [&]<class T>(T /*zero*/) {
    for (Index i = 0; i < std::min(call.a.rows, glance); ++i) {
      if (!(std::real(element<T>(call.a, i, i)) > 0)) return true;
    }
    return false;
  });
}

}  // namespace

constinit const Driver drivers::potrf{.read = [](Reader& in) { in.uplo().order().a(); },
                                      .stages = in_turn<cut_deep<Cholesky>>,
                                      .cost = solver_cost<1>,
                                      .triangles = 1,
                                      .writes_a = true,
                                      .will_stop_early = begins_indefinite};

constinit const Driver drivers::posv{
    .read = [](Reader& in) { in.uplo().order().right_hand_sides().a().b(); },
    .stages = in_turn<cut_deep<Cholesky>>,
    .cost = solver_cost<1>,
    .triangles = 1,
    .writes_a = true,
    .will_stop_early = begins_indefinite,
    .returns_early = has_nothing_to_factor};

}  // namespace tileblas::lapack
