// TRTRI and LAUUM, and the inverses whose stages they are: POTRI and GETRI.
#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "frontend/machine/in_parallel.hpp"
#include "lapack/programs/strip_program.hpp"

namespace tileblas::lapack {
namespace {

/// A program that replaces A, or one triangle of it.
class Replacement : public StripProgram {
 public:
  Sequel finish_pass(CpuKernel /*cpu*/) override {
    call_.report(0);
    return Sequel::done;
  }

 protected:
  Replacement(const Call& call, Index width, bool in_rows = false)
      : StripProgram({call.a, width, in_rows}, {{}, width}, /*writes_a=*/true), call_(call) {}

  /// Copies what lies before strip j's diagonal block, and that triangle of the block.
  void load(Index j, Uplo uplo, const Operands& tiles, Launches& launches) const {
    const auto from = [&](Range range) { return a_.part(tiles.inputs[0], range); };
    const auto to = [&](Range range) { return a_.part(tiles.accumulator, range); };
    launches.add(copy(from(a_.before(j)), to(a_.before(j))));
    launches.add(copy_triangle(uplo, from(a_.diagonal(j)), to(a_.diagonal(j))));
  }

  Call call_;
};

/// Solves X * T = S by block columns, for a triangle T of A:
///
///   X(j) = (S(j) - sum over l of X(l) * T(l, j)) * T(j, j)^-1
///
/// A task's last step divides. Before it comes an update for each earlier result, or in a deep
/// program, those of whole groups of them.
class Division : public Replacement {
 public:
  Index step_count(Task task) const final {
    const Index groups = groups_.before(task.row);
    return loads() + deep_steps(groups) + task.row - (is_triangle() ? 0 : groups * groups_.size()) +
           1;
  }

  Step step(Task task, Index index) const final {
    const Index j = strip_of(task), steps_after = step_count(task) - 1 - index;
    const bool is_urgent = steps_after <= std::min<Index>(task.row, 1);
    if (index < loads()) return {only(old(j), a_.stored(j, Uplo::upper)), 0, task.row == 0};
    if (steps_after == 0)
      return {only(old(j), a_.diagonal(j)), layer_of_update(std::max<Index>(task.row - 1, 0)),
              true};
    const Update update = update_at(task, index);
    if (update.is_deep) {
      return {{groups_.at({update.group, update.strip}),
               groups_.at({update.group, j, /*is_of_the_strip=*/true})},
              update.layer};
    }
    return {{Input{result_of(update.strip), update.rows}, Input{old(j), a_.diagonal(update.strip)}},
            update.layer,
            is_urgent};
  }

  Launches kernels(Task task, Index index, const Operands& tiles) const final {
    const Index j = strip_of(task);
    if (index < loads()) return load_s(j, tiles);
    if (index == step_count(task) - 1) return divide(j, tiles);
    const Update update = update_at(task, index);
    if (!update.is_deep) return subtract(update.strip, update.rows, tiles);
    return {subtract_product(Op::none, tiles.inputs[0], tiles.inputs[1],
                             a_.part(tiles.accumulator, update.rows))};
  }

 protected:
  /// S is the identity, so that X is a triangle too, or else it is A's upper triangle.
  enum class Dividend : std::uint8_t { identity, upper_triangle };

  Division(const Call& call, TileSizes sizes, Triangle triangle, Dividend dividend)
      : Replacement(call, sizes.edge), triangle_(triangle), dividend_(dividend) {
    has_urgent_steps = true;
    is_backwards_ = triangle.uplo == Uplo::lower;
    groups_ = {a_, sizes, is_backwards_};
    const Index groups = groups_.before(a_.count() - 1);
    groups_.add_inputs(*this, deep_steps(groups) > 0 ? groups : 0, result_of(0));
  }

  /// sum -= X(l) * T(l, j), in those rows.
  virtual Launches subtract(Index l, Range rows, const Operands& tiles) const {
    return {subtract_product(Op::none, a_.part(tiles.inputs[0], rows),
                             a_.part(tiles.inputs[1], a_.diagonal(l)),
                             a_.part(tiles.accumulator, rows))};
  }

  virtual Launches divide(Index j, const Operands& tiles) const {
    return {division(j, rows_of_x(j), tiles)};
  }

  Launch division(Index j, Range rows, const Operands& tiles) const {
    return solve(Side::right, triangle_, a_.part(tiles.inputs[0], a_.diagonal(j)),
                 a_.part(tiles.accumulator, rows));
  }
  Range rows_of_x(Index j) const { return is_triangle() ? a_.stored(j, triangle_.uplo) : a_.all(); }

  Triangle triangle_;

 private:
  /// With the result in `strip`, or if it is deep, with the group's block beside that strip's
  /// diagonal.
  struct Update {
    bool is_deep;
    Index group;
    Index strip;
    Range rows;
    Index layer;
  };

  bool is_triangle() const { return dividend_ == Dividend::identity; }
  Index loads() const { return is_triangle() ? 0 : 1; }

  /// The blocks of X that a group has whole. In a triangle, ordinary updates cover its own rows.
  Index blocks_of(Index group) const { return is_triangle() ? group * groups_.size() : a_.count(); }
  Index deep_steps(Index groups) const {
    return is_triangle() ? groups * (groups - 1) / 2 * groups_.size() : groups * a_.count();
  }

  /// A group has a layer for each of its strips, and then one for each of its blocks.
  Index layer_of_update(Index number) const { return number + deep_steps(number / groups_.size()); }

  Update update_at(Task task, Index index) const {
    const Index size = groups_.size(), inner = is_triangle() ? size : 0;
    Index group = 0, left = index - loads();
    for (; group < groups_.before(task.row) && left >= inner + blocks_of(group); ++group)
      left -= inner + blocks_of(group);
    const bool is_whole = group < groups_.before(task.row);
    if (is_whole && left >= inner) {
      const Index block = left - inner, row = strip_of({block});
      return {true, group, row, a_.diagonal(row), (group + 1) * size + deep_steps(group) + block};
    }
    const Index l = strip_of({group * size + left});
    Range rows = rows_of_x(l);
    if (is_whole) {
      const Range own = groups_.stretch_of(group);
      rows = {std::max(rows.first, own.first), std::min(rows.end, own.end)};
    }
    return {false, group, l, rows, layer_of_update(group * size + left)};
  }

  Launches load_s(Index j, const Operands& tiles) const {
    Launches launches;
    load(j, Uplo::upper, tiles, launches);
    launches.add(set_diagonal(0, a_.part(tiles.accumulator, a_.after(j))));
    return launches;
  }

  Dividend dividend_;
};

class Trtri final : public Division {
 public:
  Trtri(const Call& call, TileSizes sizes)
      : Division(call, sizes, {call.uplo, Op::none, call.diag}, Dividend::identity) {}

  Output output(Task task) const override {
    Output output = a_.triangle_of(strip_of(task), triangle_.uplo);
    output.diag = triangle_.diag;
    return output;
  }

 private:
  // X(l) is the first to reach the rows of its diagonal block.
  Launches subtract(Index l, Range rows, const Operands& tiles) const override {
    const Range on = a_.diagonal(l);
    const Launch product = multiply(Side::left, triangle_, -1, a_.part(tiles.inputs[0], on),
                                    a_.part(tiles.inputs[1], on), a_.part(tiles.accumulator, on));
    Launches launches = Division::subtract(
        l, is_backwards_ ? Range{on.end, rows.end} : Range{rows.first, on.first}, tiles);
    launches.add(product);
    launches.add(product.as(Operation::redo_trmm));
    return launches;
  }

  Launches divide(Index j, const Operands& tiles) const override {
    const Range on = a_.diagonal(j);
    return {set_diagonal(1, a_.part(tiles.accumulator, on)), division(j, rows_of_x(j), tiles),
            division(j, on, tiles).as(Operation::redo_inverse)};
  }
};

/// GETRI's second stage: S is U^-1, which the first left in the upper triangle, and T is L.
class DivideByL final : public Division {
 public:
  DivideByL(const Call& call, TileSizes sizes)
      : Division(call, sizes, {Uplo::lower, Op::none, Diag::unit}, Dividend::upper_triangle) {
    order_column_swaps();
  }

  Output output(Task task) const override { return {strip(strip_of(task))}; }

  Sequel finish_pass(CpuKernel cpu) override {
    swap_columns();
    return Division::finish_pass(cpu);
  }

 private:
  /// GETRI ends by undoing the pivots' swaps on the columns. Here they are taken cycle by cycle, so
  /// that each finds one of its two columns in the cache.
  void order_column_swaps() {
    std::vector<Index> source(call_.a.cols);
    std::iota(source.begin(), source.end(), 0);
    for (Index j = call_.a.cols - 1; j >= 0; --j) std::swap(source[j], source[call_.pivots[j] - 1]);
    for (Index start = 0; start < call_.a.cols; ++start) {
      Index j = start;
      for (; source[j] != start; j = std::exchange(source[j], j))
        column_swaps_.emplace_back(j, source[j]);
      source[j] = j;
    }
  }

  void swap_columns() const {
    const Matrix& a = call_.a;
    const Index band = 8192 / element_bytes(a.precision);
    in_parallel(ceil_div(a.rows, band), 8192 * std::ssize(column_swaps_), [&](Index number) {
      const Matrix rows = a.block(number * band, 0, std::min(band, a.rows - number * band), a.cols);
      for (const auto& [j, k] : column_swaps_)
        std::swap_ranges(rows.column(j), rows.column(j) + rows.column_bytes(), rows.column(k));
    });
  }

  std::vector<std::pair<Index, Index>> column_swaps_;
};

/// U * U', by block columns: X(j) = sum over l >= j of U(l) * U(j, l)'. L' * L is its mirror image.
class Lauum final : public Replacement {
 public:
  Lauum(const Call& call, TileSizes sizes)
      : Replacement(call, sizes.edge, call.uplo == Uplo::lower) {
    groups_ = {a_, sizes, /*is_backwards=*/false};
    groups_.add_inputs(*this, later_groups(0) > 0 ? 1 + later_groups(0) : 0, old(0));
  }

  /// A strip takes the rest of its own group strip by strip, and the later ones block by block.
  Index step_count(Task task) const override {
    return strips_left(task.row) + later_groups(task.row) * (task.row + 1);
  }

  Step step(Task task, Index index) const override {
    const Index j = task.row;
    if (const auto place = deep_place(j, index))
      return {groups_.outer_product_inputs(*place, j), layer(*place)};
    return {only(old(j + index), a_.stored(j, call_.uplo)), layer({j / groups_.size(), j + index})};
  }

  Launches kernels(Task task, Index index, const Operands& tiles) const override {
    const Index j = task.row;
    if (const auto place = deep_place(j, index)) return {groups_.outer_product(*place, 1, tiles)};
    const Uplo uplo = call_.uplo;
    const ConstMatrix& u = tiles.inputs[0];
    Launches launches;
    if (index > 0) {
      add_outer_product(a_, uplo, j, 1, u, tiles.accumulator, launches);
      return launches;
    }
    load(j, uplo, tiles, launches);
    const Matrix sum = a_.part(tiles.accumulator, a_.stored(j, uplo));
    Launch product = multiply(a_.are_rows() ? Side::left : Side::right, {uplo, Op::adjoint}, 1,
                              a_.part(u, a_.diagonal(j)), sum, sum);
    launches.add(product);
    // The kernel has overwritten its b, but the input has all that the wanted triangle needs of it.
    product.b = a_.part(u, a_.stored(j, uplo));
    launches.add(product.as(Operation::redo_trmm));
    return launches;
  }

  Output output(Task task) const override {
    Output output = a_.triangle_of(task.row, call_.uplo);
    output.has_real_diagonal = !call_.is_real();
    return output;
  }

  /// Here it is the old values that tasks share, and no result is read.
  InputTile input(TileId id) const override {
    InputTile tile = Replacement::input(id);
    tile.readers = tile.producer ? Readers::one_task : Readers::one_pass;
    return tile;
  }

 private:
  Index strips_left(Index j) const { return groups_.strips_of(j / groups_.size()).end - j; }
  Index later_groups(Index j) const {
    return (a_.count() - 1) / groups_.size() - j / groups_.size();
  }
  std::optional<StripGroups::Place> deep_place(Index j, Index step) const {
    const Index number = step - strips_left(j);
    if (number < 0) return std::nullopt;
    return StripGroups::Place{j / groups_.size() + 1 + number / (j + 1), number % (j + 1)};
  }

  /// A group has a layer for each of its blocks above its strips, and then one for each of those.
  Index layer(StripGroups::Place at) const {
    return at.group * (at.group + 1) / 2 * groups_.size() + at.row;
  }
};

std::unique_ptr<TileProgram> cut_inverse_of_u(const Call& call, TileSizes sizes) {
  Call on_u = call;
  on_u.uplo = Uplo::upper;
  return cut_deep<Trtri>(on_u, sizes);
}

constexpr Driver inversion(void (*read)(Reader&), Stages (*stages)(const Call&),
                           Cost (*cost)(const Call&), int triangles) {
  return {.read = read,
          .stages = stages,
          .cost = cost,
          .triangles = triangles,
          .writes_a = true,
          .suits_a_device = can_divide_by_diagonal,
          .returns_early = returns_if_singular};
}

void read_triangle(Reader& in) { in.uplo().order().a(); }
void read_trtri(Reader& in) { in.uplo().diag().order().a(); }
void read_getri(Reader& in) { in.order().a().given_pivots().work(in.call.a.rows); }

}  // namespace

constinit const Driver drivers::trtri =
    inversion(read_trtri, in_turn<cut_deep<Trtri>>, solver_cost<1>, 1);
constinit const Driver drivers::potri =
    inversion(read_triangle, in_turn<cut_deep<Trtri>, cut_deep<Lauum>>, solver_cost<2>, 1);
constinit const Driver drivers::getri =
    inversion(read_getri, in_turn<cut_inverse_of_u, cut_deep<DivideByL>>, solver_cost<4>, 2);

constinit const Driver drivers::lauum{.read = read_triangle,
                                      .stages = in_turn<cut_deep<Lauum>>,
                                      .cost = solver_cost<1>,
                                      .triangles = 1,
                                      .writes_a = true};

}  // namespace tileblas::lapack
