// GEQRF and GELS in strips.
#include <cstring>

#include "lapack/programs/block_reflector.hpp"
#include "lapack/programs/factorisation.hpp"
#include "lapack/programs/householder.hpp"
#include "lapack/whole/checks.hpp"
#include "lapack/whole/columns.hpp"

namespace tileblas::lapack {
namespace {

/// What lies beside a strip in its slot. T travels on with the strip, and the host also gets what
/// it needs to check the panel.
struct PanelNotes {
  static constexpr Index probes = 2;
  static constexpr Index words = sizeof(Column) / sizeof(double);

  PanelNotes(const Call& call, Index strip_width, const Note* notes) {
    const Precision precision = call.a.precision;
    const Index width = std::min(strip_width, std::max(call.a.cols, call.b.cols));
    NoteLayout layout(notes);
    t = layout.take(precision, width, width);
    for_other_tasks = layout.notes();
    tau = layout.take(precision, width, 1);
    squares = layout.take(precision, 1, width);
    info = layout.take(Precision::s, 1, 1);
    measures = layout.take(Precision::d, (3 * probes + width) * words, 1);
    for_the_host = layout.notes();
    scratch = Scratch::in(layout, precision, std::max(width, probes));
    x = layout.take(precision, width, probes);
    r_times_x = layout.take(precision, width, probes);
    image = layout.take(precision, call.a.rows, probes);
    in_all = layout.notes();
  }

  /// Of `probes` columns each: the image, its error beside R and below it, and then the panel.
  Launch measure(Index place, ConstMatrix a, ConstMatrix b = {}) const {
    return {{Operation::measure_columns},
            a,
            b,
            measures.block(place * probes * words, 0, a.rows > 0 ? a.cols * words : 0, 1)};
  }

  Matrix t, tau, squares, info, measures, x, r_times_x, image;
  Scratch scratch;
  Index for_other_tasks, for_the_host, in_all;
};

/// A strip takes each finished panel's block reflector, and is then factored. The first sweep over
/// B is the same product with Q'.
class LeftLookingQr final : public Factorisation {
 public:
  LeftLookingQr(const Call& call, Index width, std::vector<Triangle> sweeps)
      : Factorisation(call, {call.a, width}, width, std::move(sweeps),
                      PanelNotes(call, width, nullptr).in_all),
        width_(width),
        notes_each_(notes_at(nullptr).for_other_tasks),
        triangles_(std::make_unique_for_overwrite<Note[]>(panels_ * notes_each_)),
        tau_(call.values.rows * element_bytes(call.a.precision)) {
    needs_solver = true;
  }

  Launches kernels(Task task, Index step, const Operands& tiles) const override {
    if (step > panels_) return Solve::kernels(task, step, tiles);
    Launches launches = step == 0 ? Solve::kernels(task, step, tiles) : Launches();
    const PanelNotes own = notes_at(tiles.notes);
    if (step > 0) {
      BlockReflector(tiles.inputs[0], a_.diagonal(step - 1), own.scratch, launches)
          .apply(Side::left, Op::adjoint, notes_at(tiles.input_notes).t, tiles.accumulator);
    }
    if (ends_in_a_panel(task, step))
      factor(tiles.accumulator, a_.diagonal(task.row), own, launches);
    return launches;
  }

  Output output(Task task) const override {
    return {.tile = strip(task.row),
            .note_count = task.row < panels_ ? notes_at(nullptr).for_the_host : 0};
  }

  InputTile input(TileId id) const override {
    InputTile tile = Solve::input(id);
    if (const Index l = id - result_of(0); l >= 0 && l < panels_)
      tile.notes = std::span(&triangles_[l * notes_each_], notes_each_);
    return tile;
  }

  Acceptance accept(Task task, ConstMatrix /*values*/, const Note* notes) override {
    if (task.row == a_.count() && first_zero_of_r() != 0) return Acceptance::end_pass;
    if (task.row >= panels_) return Acceptance::write;
    const Range on = a_.diagonal(task.row);
    const PanelNotes found = notes_at(notes);
    const Index element = element_bytes(call_.a.precision);
    std::copy_n(notes, notes_each_, &triangles_[task.row * notes_each_]);
    std::memcpy(&tau_[on.first * element], found.tau.data, on.size() * element);
    return passes_check(task.row, found) ? Acceptance::write : Acceptance::prefer_the_cpu;
  }

  Sequel finish_pass(CpuKernel /*cpu*/) override {
    if (call_.values.data != nullptr) std::ranges::copy(tau_, call_.values.data);
    call_.report(first_zero_of_r());
    return Sequel::done;
  }

 private:
  PanelNotes notes_at(const Note* notes) const { return {call_, width_, notes}; }

  /// GELS's `info`.
  Index first_zero_of_r() const { return sweeps_.size() > 1 ? first_zero_on_diagonal(call_.a) : 0; }

  /// The check is that Q' * (panel * x) = R * x, for a random x.
  static void factor(Matrix strip, Range on, const PanelNotes& own, Launches& launches) {
    const auto rows_of = [](Matrix x, Index first, Index end) {
      return x.block(first, 0, end - first, x.cols);
    };
    const Index k = on.size();
    const Matrix panel = rows_of(strip, on.first, strip.rows),
                 image = rows_of(own.image, on.first, strip.rows);
    const Matrix x = rows_of(own.x, 0, panel.cols), r_times_x = rows_of(own.r_times_x, 0, k);
    launches.add({.kernel = {Operation::randomise}, .c = x});
    launches.add({{}, panel, x, image});
    launches.add(own.measure(0, image));
    const Launch measuring = own.measure(3, panel);
    launches.add(measuring);
    // Without noise, cuSOLVER's reflectors underflow on columns that are exact combinations of
    // others.
    launches.add({.kernel = {.operation = Operation::add_noise, .uplo = Uplo::lower},
                  .c = panel,
                  .values = measuring.c});
    launches.add({.kernel = {Operation::geqrf},
                  .c = panel,
                  .notes = lapack::notes_in(own.info),
                  .values = rows_of(own.tau, 0, k)});

    const BlockReflector reflector(strip, on, own.scratch, launches);
    reflector.form(own.tau, own.t, own.squares.block(0, 0, 1, k));
    reflector.apply(Side::left, Op::adjoint, own.t, own.image);
    launches.add(multiply(Side::left, {Uplo::upper}, 1, panel.block(0, 0, k, k), rows_of(x, 0, k),
                          r_times_x));
    if (panel.cols > k)
      launches.add(
          {{.beta = 1}, panel.block(0, k, k, panel.cols - k), rows_of(x, k, x.rows), r_times_x});
    launches.add(own.measure(1, rows_of(image, 0, k), r_times_x));
    launches.add(own.measure(2, rows_of(image, k, image.rows)));
  }

  /// A reflector is unitary if 2 * Re(tau) = |tau|^2 * v' * v.
  bool passes_check(Index l, const PanelNotes& found) const {
    constexpr Index probes = PanelNotes::probes;
    const Range on = a_.diagonal(l);
    const Matrix panel = a_.part(strip(l), a_.stored(l, Uplo::lower));
    const double allowed =
        allowed_error(panel) + static_cast<double>(on.size()) * unit_roundoff(panel.precision);
    const std::span all(reinterpret_cast<const Column*>(found.measures.data),
                        3 * probes + panel.cols);
    const double size = largest_size(all.first(probes));
    const double error =
        largest_size(all.subspan(probes, panel.rows > on.size() ? 2 * probes : probes));
    bool passes = lapack::notes_in(found.info).front() == 0 && error <= allowed * size &&
                  std::isfinite(size) &&
                  !refuse_extreme_columns(all.last(panel.cols), panel.precision);
    for (Index i = 0; i < on.size(); ++i) {
      const Scalar tau = scalar_at(found.tau, i);
      passes &= std::abs(2 * tau.real() - std::norm(tau) * scalar_at(found.squares, 0, i).real()) <=
                4 * allowed;
    }
    return passes;
  }

  Index width_;
  Index notes_each_;
  std::unique_ptr<Note[]> triangles_;  ///< Each panel's T.
  std::vector<std::byte> tau_;
};

}  // namespace

std::unique_ptr<TileProgram> cut_geqrf(const Call& call, Index width) {
  return std::make_unique<LeftLookingQr>(call, width, std::vector<Triangle>{{Uplo::lower}});
}

std::unique_ptr<TileProgram> cut_gels(const Call& call, Index width) {
  return std::make_unique<LeftLookingQr>(call, width,
                                         std::vector<Triangle>{{Uplo::lower}, {Uplo::upper}});
}

}  // namespace tileblas::lapack
