#include "lapack/programs/householder.hpp"

#include <atomic>
#include <bit>

#include "frontend/machine/in_parallel.hpp"
#include "runtime/host_kernels.hpp"
#include "runtime/staging/host_copy.hpp"

namespace tileblas::lapack {
namespace {

constexpr Index narrowest_strip = 32;

/// Wider panels hold the other strips up, and applying T costs more.
constexpr Index widest_panel = 512;

/// cuBLAS's 32-bit interface overflows on a wider one.
Index widest_strip(const Call& call) {
  return std::numeric_limits<std::int32_t>::max() / (call.a.rows + 128);
}

void read_geqrf(Reader& in) {
  const Matrix& a = in.sizes().a().tau().call.a;
  in.work(a.rows > 0 ? a.cols : 1);
}

void read_orgqr(Reader& in) {
  Call& call = in.call;
  call.a.rows = in.size();
  call.a.cols = in.size(call.a.rows);
  call.values.rows = in.size(call.a.cols);
  in.a().tau().work(call.a.cols);
}

void read_ormqr(Reader& in) {
  Call& call = in.call;
  const bool is_left = in.choice("LR") == 'L';
  call.side = is_left ? Side::left : Side::right;
  call.b.rows = in.adjoint_or_not().size();
  call.b.cols = in.size();
  call.a.rows = is_left ? call.b.rows : call.b.cols;
  call.a.cols = call.values.rows = in.size(call.a.rows);
  in.a().tau().b().work(is_left ? call.b.cols : call.b.rows);
}

/// A card's method is LAPACK's.
Cost cost_of_reflectors(double products, double passes, double kernels_per_column) {
  return {.products = products,
          .passes = passes,
          .kernels_per_column = kernels_per_column,
          .solver_products = products};
}

Cost orgqr_cost(const Call& call) {
  const auto m = static_cast<double>(call.a.rows), n = static_cast<double>(call.a.cols);
  const auto k = static_cast<double>(call.values.rows);
  return cost_of_reflectors(2 * m * n * k - (m + n) * k * k + 2 * k * k * k / 3, 28, 1);
}

Cost ormqr_cost(const Call& call) {
  const auto m = static_cast<double>(call.a.rows), k = static_cast<double>(call.a.cols);
  const Index vectors = call.side == Side::left ? call.b.cols : call.b.rows;
  return cost_of_reflectors(applying_products(m, static_cast<double>(vectors), k), 2, 0.5);
}

template <Cut* cut>
Stages in_strips(const Call& call) {
  return {householder_stage(call, cut)};
}

/// Without reflectors, Q is the identity.
bool sets_identity_if_empty(const Call& call) {
  if (!call.has_work) set_elements({.kernel = {Operation::set_diagonal}, .c = call.a});
  return !call.has_work;
}

bool can_factor_in_strips(const Call& call) {
  return has_strips(call) && has_moderate_columns(call);
}

}  // namespace

Cost qr_cost(const Call& call) {
  const auto m = static_cast<double>(call.a.rows), n = static_cast<double>(call.a.cols);
  const double on_b =
      applying_products(std::max(m, n), static_cast<double>(call.b.cols), std::min(m, n));
  return cost_of_reflectors(2 * lu_products(m, n) + on_b, 28, 2);
}

bool has_strips(const Call& call) { return widest_strip(call) >= narrowest_strip; }

Stage householder_stage(const Call& call, Cut* cut, std::shared_ptr<void> owner) {
  // Each device pins at least one strip on the host.
  constexpr Index most_bytes = Index{512} << 20;
  const auto fitting =
      static_cast<Index>(std::bit_floor<std::uint64_t>(most_bytes / call.a.column_bytes()));
  const Index size = Shape{call.a.rows, std::max(call.a.cols, std::min(call.b.rows, call.b.cols)),
                           call.values.rows}
                         .size();
  return TiledStage{
      .size = size,
      .cut = [call, cut, owner = std::move(owner)](
                 TileSizes sizes) { return cut(call, std::min(sizes.edge, widest_strip(call))); },
      .strip_width = std::clamp(fitting, narrowest_strip,
                                std::min(widest_panel, strip_width_for(call.values.rows))),
      .may_well_not_fit = true};
}

bool has_moderate_columns(const Call& call) {
  std::atomic<bool> are_moderate = true;
  for (const ConstMatrix x : {call.a, call.b}) {
    in_parallel(x.cols, x.column_bytes(), [&](Index j) {
      const int exponent = greatest_exponent(x.block(0, j, x.rows, 1));
      if (exponent != exponent_of_zero && !is_moderate(exponent, x.precision)) are_moderate = false;
    });
  }
  return are_moderate;
}

constinit const Driver drivers::geqrf{.read = read_geqrf,
                                      .stages = in_strips<cut_geqrf>,
                                      .cost = qr_cost,
                                      .shape = shape_of_decomposition,
                                      .writes_a = true,
                                      .suits_a_device = can_factor_in_strips};

constinit const Driver drivers::orgqr{.read = read_orgqr,
                                      .stages = in_strips<cut_orgqr>,
                                      .cost = orgqr_cost,
                                      .shape = shape_of_decomposition,
                                      .writes_a = true,
                                      .suits_a_device = has_strips,
                                      .returns_early = sets_identity_if_empty};

constinit const Driver drivers::ormqr{
    .read = read_ormqr,
    .stages = in_strips<cut_ormqr>,
    .cost = ormqr_cost,
    .shape =
        [](const Call& call) {
          return Shape{call.b.rows, call.b.cols, call.values.rows};
        },
    .suits_a_device = has_strips};

}  // namespace tileblas::lapack
