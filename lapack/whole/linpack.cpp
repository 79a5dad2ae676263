// R's own QR, behind `lm`, `glm` and `qr`: DQRDC2, DQRLS, DQRQY and DQRQTY.
//
// LINPACK's reflector is I - u * u' / u(1), with u(1) in QRAUX and the rest below the diagonal.
// That is LAPACK's I - tau * v * v' with u = tau * v, so QRAUX is tau.
#include <numeric>

#include "frontend/machine/in_parallel.hpp"
#include "lapack/whole/qr.hpp"

namespace tileblas::lapack {
namespace {

/// R moves a column to the end if its part that is orthogonal to those before it is shorter than
/// TOL times the whole. It updates those lengths from step to step, and so has only half their
/// digits.
std::optional<Refusal> refuse_if_r_may_pivot(ConstMatrix r, double tolerance) {
  const double share = std::max(10 * tolerance, 1e-6);
  for (Index j = 0; j < r.cols; ++j) {
    const auto* const column = reinterpret_cast<const double*>(r.column(j));
    const double length = std::sqrt(std::inner_product(column, column + j + 1, column, 0.0));
    if (!(std::abs(column[j]) > share * length))
      return Refusal{.reason = "R may take a column as aliased", .info = 1};
  }
  return std::nullopt;
}

void write_factors(ConstMatrix factors, const Call& call) {
  in_parallel(factors.cols, factors.column_bytes(), [&](Index j) {
    const auto* const from = reinterpret_cast<const double*>(factors.column(j));
    const double tau = real_at(call.values, j);
    double* const below = std::copy_n(from, j + 1, &element<double>(call.a, 0, j));
    std::transform(from + j + 1, from + factors.rows, below, [=](double v) { return tau * v; });
  });
}

/// DQRLS, or without right-hand sides, DQRDC2.
void add_linpack_steps(Steps& steps, const Call& call) {
  const Index p = call.a.cols;
  const Qr qr = Qr::of(steps, steps.upload(call.a));
  steps.inspect(qr.copy_r(steps),
                [=](ConstMatrix r) { return refuse_if_r_may_pivot(r, call.tolerance); });
  steps.download(qr.tau, call.values);
  steps.download(qr.factors, [=](ConstMatrix factors) {
    write_factors(factors, call);
    call.found.set(0, p);
  });
  if (call.b.cols == 0) return;

  const Matrix effects = steps.upload(call.b);
  qr.apply_q(steps, Op::adjoint, effects);
  const Matrix coefficients = steps.copy(effects.block(0, 0, p, effects.cols));
  steps.run({{Operation::trsm}, qr.r(), coefficients, coefficients});
  const Matrix residuals = steps.copy(effects);
  steps.clear(residuals.block(0, 0, p, residuals.cols));
  qr.apply_q(steps, Op::none, residuals);
  steps.download(effects, call.product);
  steps.download(coefficients, call.coefficients);
  steps.download(residuals, call.residuals);
}

template <Op op>
void add_product_steps(Steps& steps, const Call& call) {
  const Index k = call.a.cols;
  const Matrix u = steps.matrix(call.a.rows, k), tau = steps.upload(call.values);
  steps.upload_reflectors(call.a, u);
  const Matrix inverses = steps.copy(tau), scales = steps.identity(k, k);
  steps.edit(inverses, [](Matrix values) {
    for (Index i = 0; i < values.rows; ++i)
      set_real_at(values, i, real_at(values, i) != 0 ? 1 / real_at(values, i) : 0);
    return std::optional<Refusal>();
  });
  steps.scale_rows(scales, inverses);
  steps.run({{.operation = Operation::trmm, .side = Side::right}, scales, u, u});
  const Matrix y = steps.upload(call.b);
  Qr{u, tau}.apply_q(steps, op, y);
  steps.download(y, call.product);
}

Matrix dense_matrix(Reader& in, Index rows, Index cols) {
  return {static_cast<std::byte*>(in.address()), Precision::d, rows, cols,
          std::max<Index>(rows, 1)};
}

/// Y and NY.
void read_responses(Reader& in) {
  in.call.b = dense_matrix(in, in.call.a.rows, 0);
  in.call.b.cols = in.size();
}

// A matrix with more columns than rows always has aliased ones.
void read_tolerance(Reader& in) {
  in.tolerance_at(in.address());
  in.call.needs_a_library = is_wide(in.call.a) || std::isnan(in.call.tolerance);
}

// X, LDX, N, P, TOL, K, QRAUX, JPVT, WORK
void read_qrdc2(Reader& in) {
  Call& call = in.call;
  call.a = dense_matrix(in, 0, 0);
  call.a.ld = in.integer(in.peek(1));
  read_tolerance(in.sizes());
  call.found = in.integers();
  in.tau();
}

// X, N, P, Y, NY, TOL, B, RSD, QTY, K, JPVT, QRAUX, WORK
void read_qrls(Reader& in) {
  Call& call = in.call;
  call.a = dense_matrix(in, in.peek(1), 0);
  read_responses(in.sizes());
  read_tolerance(in);
  call.coefficients = dense_matrix(in, call.a.cols, call.b.cols);
  call.residuals = dense_matrix(in, call.b.rows, call.b.cols);
  call.product = dense_matrix(in, call.b.rows, call.b.cols);
  call.found = in.integers();
  in.skip().tau();
}

// X, N, K, QRAUX, Y, NY, and the product
void read_product(Reader& in) {
  Call& call = in.call;
  call.a = dense_matrix(in, in.peek(1), 0);
  in.sizes();
  // The last row has no reflector, and anything in QRAUX.
  call.a.cols = call.values.rows = std::min(call.a.cols, call.a.rows - 1);
  call.needs_a_library = call.a.cols == 0;
  read_responses(in.tau());
  call.product = dense_matrix(in, call.b.rows, call.b.cols);
}

// LINPACK passes over what is left of X for each column, and over all of it for each vector.
template <bool factors>
Cost linpack_cost(const Call& call) {
  const auto m = static_cast<double>(call.a.rows), p = static_cast<double>(call.a.cols),
             vectors = static_cast<double>(call.b.cols);
  const double products = factors ? 2 * lu_products(m, p) + 2 * applying_products(m, vectors, p)
                                  : applying_products(m, vectors, p);
  return {.products = products,
          .passes = products / (m * p) / 2,
          .kernels_per_column = 2,
          .solver_products = products};
}

template <void (*add_steps)(Steps&, const Call&), bool factors>
constexpr Driver linpack_driver(void (*read)(Reader&)) {
  return {.read = read,
          .stages = in_turn<add_steps>,
          .cost = linpack_cost<factors>,
          .shape =
              [](const Call& call) {
                return Shape{call.a.rows, factors ? call.a.cols : call.b.cols, call.a.cols};
              },
          .writes_a = factors};
}

}  // namespace

constinit const Driver drivers::qrdc2 = linpack_driver<add_linpack_steps, true>(read_qrdc2);
constinit const Driver drivers::qrls = linpack_driver<add_linpack_steps, true>(read_qrls);
constinit const Driver drivers::qrqy =
    linpack_driver<add_product_steps<Op::none>, false>(read_product);
constinit const Driver drivers::qrqty =
    linpack_driver<add_product_steps<Op::adjoint>, false>(read_product);

}  // namespace tileblas::lapack
