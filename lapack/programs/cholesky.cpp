// POTRF and POSV.
#include <cmath>

#include "lapack/programs/factorisation.hpp"
#include "runtime/emulation/deep_inputs.hpp"

namespace tileblas::lapack {
namespace {

/// In block columns of the lower triangle, from the diagonal down:
///
///   L(j) = (A(j) - sum over l < j of L(l) * L(j, l)') * L(j, j)'^-1
///
/// where L(j, j) is the factor of that difference's diagonal block. The upper triangle is its
/// mirror image, in block rows.
///
/// In a deep program, a whole group of finished strips is applied at once, in a step for each
/// square block of the sum. The strip just after a group takes it strip by strip, so that it need
/// not wait while the group is gathered and packed.
class Cholesky final : public Factorisation {
 public:
  Cholesky(const Call& call, TileSizes sizes)
      : Factorisation(call, {call.a, sizes.edge, call.uplo == Uplo::upper}, sizes.edge,
                      cholesky_sweeps(call.uplo), 1),
        width_(sizes.edge),
        group_(tiles_per_group(sizes)),
        groups_(groups_before(panels_ - 1)) {
    needs_solver = is_mixed = true;
    add_deep_inputs(*this, groups_ * panels_, width_, group_ * width_, call.a.precision);
  }

  Index step_count(Task task) const override {
    if (!is_of_a(task)) return Solve::step_count(task);
    return 1 + deep_steps(task.row) + task.row - groups_before(task.row) * group_;
  }

  Step step(Task task, Index index) const override {
    const Index j = task.row;
    if (!is_of_a(task)) {
      const Step step = Solve::step(task, index);
      return {step.inputs, layer_of_strip(step.layer)};
    }
    if (const auto block = deep_block(j, index)) {
      const Input own{deep_input(block->group, j)}, other{deep_input(block->group, block->row)};
      return {a_.are_rows() ? Inputs{own, other} : Inputs{other, own},
              layer(block->group, block->row)};
    }
    const Index l = j - (step_count(task) - index);
    return {only(index == 0 ? old(j) : result_of(l), a_.stored(j, call_.uplo)),
            index == 0 ? 0 : layer_of_strip(l), ends_in_a_panel(task, index)};
  }

  InputTile input(TileId id) const override {
    if (!is_deep(id)) return Factorisation::input(id);
    const auto [group, row] = block_of_input(id);
    const Op lines = a_.are_rows() ? Op::transpose : Op::none;
    return {.matrix = lines_of(call_.a, lines, a_.diagonal(row),
                               tiles_from(group * group_, width_, group_)),
            .lines = lines};
  }

  Gathering gather(TileId id, std::byte* slot, std::byte* /*scratch*/) const override {
    const GroupBlock block = block_of_input(id);
    return gather_in_line(*this, id, slot, group_, [&](Index k) {
      return Input{result_of(block.group * group_ + k), a_.diagonal(block.row)};
    });
  }

  Launches kernels(Task task, Index step, const Operands& tiles) const override {
    if (!is_of_a(task)) return Solve::kernels(task, step, tiles);
    if (const auto block = deep_block(task.row, step)) {
      Kernel product{.alpha = -1, .beta = 1};
      (a_.are_rows() ? product.op_a : product.op_b) = call_.is_real() ? Op::transpose : Op::adjoint;
      return {{product, tiles.inputs[0], tiles.inputs[1],
               a_.part(tiles.accumulator, a_.diagonal(block->row))}};
    }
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
  /// The part of a group of strips that lies beside one diagonal block.
  struct GroupBlock {
    Index group;
    Index row;
  };

  Index groups_before(Index j) const { return std::max<Index>(j - 1, 0) / group_; }
  Index deep_steps(Index j) const { return groups_before(j) * (panels_ - j); }
  std::optional<GroupBlock> deep_block(Index j, Index step) const {
    if (step == 0 || step > deep_steps(j)) return std::nullopt;
    return GroupBlock{(step - 1) / (panels_ - j), j + (step - 1) % (panels_ - j)};
  }

  TileId deep_input(Index group, Index row) const {
    return first_deep_input + group * panels_ + row;
  }
  GroupBlock block_of_input(TileId id) const {
    return {(id - first_deep_input) / panels_, (id - first_deep_input) % panels_};
  }

  /// A group has a layer for each of its strips, and then one for each of its blocks below them.
  Index layer(Index group, Index row) const {
    return group * panels_ - group * (group + 1) / 2 * group_ + row;
  }
  Index layer_of_strip(Index l) const { return layer(std::min(l / group_, groups_), l); }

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

  Index width_;
  Index group_;  ///< Its strips.
  Index groups_;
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
