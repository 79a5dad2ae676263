// Symmetric indefinite systems, real and complex: SYTRF, SYSV, SYTRS and SYCON.
#include <memory>

#include "lapack/estimates.hpp"
#include "lapack/whole/columns.hpp"
#include "lapack/whole/ldl.hpp"

namespace tileblas::lapack {
namespace {

/// LAPACK's `info`: the first pivot that is zero or NaN, from 1.
Index first_zero_pivot(const Call& call) {
  Index info = 0;
  for_each_block(call.pivots, call.a.rows, call.uplo, [&](Index first, Index last) {
    if (info == 0 && first == last && !(std::abs(scalar_at(call.a, first, first)) > 0))
      info = first + 1;
  });
  return info;
}

/// SYSV, or without right-hand sides, SYTRF.
void add_factoring_steps(Steps& steps, const Call& call) {
  const Matrix a = steps.upload_triangle(call.a, call.uplo, /*is_hermitian=*/false);
  const Matrix pivots = steps.notes(a.rows);
  const Columns columns(steps, a.cols);
  columns.measure(a);
  columns.inspect([a](std::span<Column> all) { return refuse_extreme_columns(all, a.precision); });
  steps.run(
      {.kernel = {.operation = Operation::sytrf, .uplo = call.uplo}, .c = a, .values = pivots});

  const auto found = std::make_shared<std::vector<Note>>();
  steps.inspect(pivots, [=](ConstMatrix copy) {
    found->assign(notes_in(copy).begin(), notes_in(copy).end());
    return std::optional<Refusal>();
  });
  steps.download(a, [=](ConstMatrix factors) {
    write(factors, call.a, call.uplo);
    for (Index i = 0; i < factors.rows; ++i) call.pivots.set(i, (*found)[i]);
    call.info.set(0, first_zero_pivot(call));
  });
  if (call.b.cols == 0) return;
  const Matrix x = steps.upload(call.b);
  Ldl(steps, call.uplo, a, pivots).solve(x);
  steps.download(x, [=](ConstMatrix solution) {
    if (call.info[0] == 0) write(solution, call.b);
  });
}

Ldl upload_factors(Steps& steps, const Call& call) {
  const Matrix pivots = steps.notes(call.a.rows);
  steps.edit(pivots, [=](Matrix copy) {
    for (Index i = 0; i < copy.rows; ++i) notes_in(copy)[i] = static_cast<Note>(call.pivots[i]);
    return std::optional<Refusal>();
  });
  return {steps, call.uplo, steps.upload_triangle(call.a, call.uplo, /*is_hermitian=*/false),
          pivots};
}

void add_sytrs_steps(Steps& steps, const Call& call) {
  const Matrix x = steps.upload(call.b);
  upload_factors(steps, call).solve(x);
  steps.download(x, call.b);
}

// As in LAPACK, the solve also stands for its own adjoint. The pivots do not change the norm.
template <class T>
void add_estimating_steps(Steps& steps, const Call& call) {
  struct Search {
    NormEstimator<T> estimator;
    bool has_begun = false;
    bool is_over = false;
    bool is_finite = true;
  };
  const auto search = std::make_shared<Search>(Search{NormEstimator<T>(call.a.rows)});
  const auto take_turn = [=](Matrix copy) -> std::optional<Refusal> {
    auto& [estimator, has_begun, is_over, is_finite] = *search;
    const std::span x(&element<T>(copy, 0, 0), copy.rows);
    if (std::exchange(has_begun, true) && !is_over) {
      is_finite = std::ranges::all_of(x, [](T value) { return std::isfinite(std::abs(value)); });
      std::ranges::copy(x, estimator.x().begin());
      is_over = !is_finite || estimator.advance() == NormEstimator<T>::Request::none;
    }
    if (is_over) {
      std::ranges::fill(x, T{});
    } else {
      std::ranges::copy(estimator.x(), x.begin());
    }
    if (is_finite && (!is_over || std::isnormal(rcond_of(estimator, call)))) return std::nullopt;
    return Refusal{"the inverse overflows"};
  };

  const Ldl factors = upload_factors(steps, call);
  const Matrix x = steps.matrix(call.a.rows, 1);
  steps.edit(x, take_turn);
  for (int turn = 0; turn < NormEstimator<T>::most_requests; ++turn) {
    factors.solve_without_pivots(x);
    steps.edit(x, take_turn);
  }
  steps.download(x, [=](ConstMatrix /*zeros*/) {
    search->is_finite ? write_estimate(search->estimator, call) : write_rcond(call, 0);
  });
}

void add_sycon_steps(Steps& steps, const Call& call) {
  with_element_type(call.a.precision,
                    [&]<class T>(T /*zero*/) { add_estimating_steps<T>(steps, call); });
}

/// The CPU library knows best what to do about a pivot that is zero or tiny.
bool can_divide_by_d(const Call& call) {
  bool are_moderate = true;
  const auto look = [&](Index first, Index last) {
    const double size = std::abs(scalar_at(call.a, last, first));
    are_moderate &= std::isnormal(size) && is_moderate(std::ilogb(size), call.a.precision);
  };
  return for_each_block(call.pivots, call.a.rows, call.uplo, look) && are_moderate &&
         std::isfinite(call.norm);
}

// LAPACK solves with level 2, so each few right-hand sides cost it another pass.
template <bool factors>
Cost indefinite_cost(const Call& call) {
  const auto n = static_cast<double>(call.a.rows), columns = static_cast<double>(call.b.cols);
  return {.products = (factors ? n / 6 + columns : columns) * n * n,
          .passes = factors ? 20 : 1 + columns / 8,
          .kernels_per_column = factors ? 11 : 0.5,
          .slowdown_if_shared = factors ? 17.0 : 1.0};
}

constexpr Driver factoring(void (*read)(Reader&)) {
  return {.read = read,
          .stages = in_turn<add_factoring_steps>,
          .cost = indefinite_cost<true>,
          .writes_a = true,
          .returns_early = [](const Call& call) { return call.a.rows == 0; }};
}

}  // namespace

constinit const Driver drivers::sytrf =
    factoring([](Reader& in) { in.uplo().order().a().new_pivots().work(1); });
constinit const Driver drivers::sysv = factoring(
    [](Reader& in) { in.uplo().order().right_hand_sides().a().new_pivots().b().work(1); });

constinit const Driver drivers::sytrs{
    .read = [](Reader& in) { in.uplo().order().right_hand_sides().a().new_pivots().b(); },
    .stages = in_turn<add_sytrs_steps>,
    .cost = indefinite_cost<false>,
    .suits_a_device = can_divide_by_d};

constinit const Driver drivers::sycon = estimator(
    [](Reader& in) {
      read_estimate(in.uplo().order().a().new_pivots()).skip(in.call.is_real() ? 1 : 0);
    },
    in_turn<add_sycon_steps>, 2, can_divide_by_d);

}  // namespace tileblas::lapack
