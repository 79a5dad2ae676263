// GETRF and GESV.
#include "lapack/programs/factorisation.hpp"
#include "lapack/programs/late_swaps.hpp"
#include "runtime/host_kernels.hpp"
#include "runtime/staging/host_copy.hpp"

namespace tileblas::lapack {
namespace {

/// An Inf or a NaN anywhere in a panel is a pivot, or spreads to the last column.
bool is_finite_panel(ConstMatrix strip, Range on) {
  const ConstMatrix pivots{strip.block(on.first, 0, 1, 1).data, strip.precision, 1, on.size(),
                           strip.ld + 1};
  return std::max(greatest_exponent(pivots),
                  greatest_exponent(strip.block(0, on.size() - 1, strip.rows, 1))) !=
         exponent_of_infinity;
}

/// Applying panel l to a later strip, of A or of B, is its row swaps and then a step of the forward
/// sweep. Its swaps reach the strips on its left only at the end, on the host, since the later
/// updates need those as they were.
class Lu final : public Factorisation {
 public:
  Lu(const Call& call, Index width)
      : Factorisation(call, {call.a, width}, width, lu_sweeps(Op::none),
                      2 * std::min(width, call.a.rows)),
        pivots_(std::min(call.a.rows, call.a.cols)) {}

  Launches kernels(Task task, Index step, const Operands& tiles) const override {
    Launches launches;
    if (step == 0) {
      launches = Solve::kernels(task, step, tiles);
    } else {
      if (step <= panels_)
        launches.add(
            on_panel(Operation::swap_rows, step - 1, tiles.accumulator, tiles.input_notes, 1));
      substitute(step, tiles, launches);
    }
    if (ends_in_a_panel(task, step))
      launches.add(on_panel(Operation::getrf, task.row, tiles.accumulator, tiles.notes, 2));
    return launches;
  }

  Output output(Task task) const override {
    return {.tile = strip(task.row),
            .note_count = task.row < panels_ ? a_.diagonal(task.row).size() : 0};
  }

  InputTile input(TileId id) const override {
    InputTile tile = Solve::input(id);
    if (const Index l = id - result_of(0); l >= 0 && l < panels_)
      tile.notes = std::span(pivots_).subspan(a_.diagonal(l).first, a_.diagonal(l).size());
    return tile;
  }

  Acceptance accept(Task task, ConstMatrix values, const Note* notes) override {
    // All of A is written before any of B, which a singular A leaves alone.
    if (task.row == a_.count() && !has_normal_diagonal(call_.a)) return Acceptance::end_pass;
    if (task.row >= panels_) return Acceptance::write;
    const Range on = a_.diagonal(task.row);
    std::copy_n(notes, on.size(), &pivots_[on.first]);
    // cuBLAS turns a complex Inf into a NaN, where a CPU library pivots on it and goes on.
    return is_complex(values.precision) && !is_finite_panel(values, on) ? Acceptance::prefer_the_cpu
                                                                        : Acceptance::write;
  }

  Sequel finish_pass(CpuKernel cpu) override {
    count_pivots_from_the_top();
    apply_late_swaps(call_.a, pivots_, a_.diagonal(0).size());
    for (Index i = 0; i < std::ssize(pivots_); ++i) call_.pivots.set(i, pivots_[i]);
    call_.info.set(0, first_zero_on_diagonal(call_.a));
    if (call_.info[0] == 0 && call_.b.cols > 0 && !has_normal_diagonal(call_.a)) solve_on_host(cpu);
    return Sequel::done;
  }

 private:
  /// Kernels differ in what they make of a subnormal or infinite pivot, so the CPU library decides.
  void solve_on_host(CpuKernel cpu) const {
    const Matrix &a = call_.a, &b = call_.b;
    swap_rows(b, pivots_, /*in_reverse=*/false);
    cpu(solve(Side::left, {Uplo::lower, Op::none, Diag::unit}, a, b));
    if (b.cols > 1) return cpu(solve(Side::left, {Uplo::upper}, a, b));
    // For one right-hand side, CPU libraries divide. TRSM's reciprocal of the pivot may overflow.
    with_element_type(a.precision, [&]<class T>(T /*zero*/) {
      T* const x = &element<T>(b, 0, 0);
      for (Index j = a.cols - 1; j >= 0; --j) {
        x[j] /= element<T>(a, j, j);
        for (Index i = 0; i < j; ++i) x[i] -= element<T>(a, i, j) * x[j];
      }
    });
  }

  /// A kernel on the rows of a strip from panel l's diagonal down, with that panel's pivots.
  Launch on_panel(Operation operation, Index l, Matrix strip, Note* notes,
                  std::size_t notes_per_pivot) const {
    return {.kernel = {operation},
            .c = a_.part(strip, a_.stored(l, Uplo::lower)),
            .notes = {notes, notes_per_pivot * a_.diagonal(l).size()}};
  }

  /// A NaN can put a pivot out of range. The kernels then swapped nothing.
  void count_pivots_from_the_top() {
    for (Index l = 0; l < panels_; ++l) {
      const auto [first, end] = a_.diagonal(l);
      for (Index i = first; i < end; ++i) {
        const bool is_in_range = pivots_[i] >= 1 && pivots_[i] <= call_.a.rows - first;
        pivots_[i] = static_cast<Note>(is_in_range ? first + pivots_[i] : i + 1);
      }
    }
  }

  std::vector<Note> pivots_;  ///< Until the end, counted from the top of their own panel.
};

Cost getrf_cost(const Call& call) {
  return {
      .products = lu_products(static_cast<double>(call.a.rows), static_cast<double>(call.a.cols)),
      .has_panels = true};
}

}  // namespace

constinit const Driver drivers::getrf{.read = [](Reader& in) { in.sizes().a().new_pivots(); },
                                      .stages = in_turn<cut_as<Lu>>,
                                      .cost = getrf_cost,
                                      .writes_a = true};

constinit const Driver drivers::gesv{
    .read = [](Reader& in) { in.order().right_hand_sides().a().new_pivots().b(); },
    .stages = in_turn<cut_as<Lu>>,
    .cost = solver_cost<2>,
    .writes_a = true,
    .returns_early = has_nothing_to_factor};

}  // namespace tileblas::lapack
