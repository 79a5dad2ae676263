// The singular value decomposition, and least squares of any rank.
#include "lapack/programs/householder.hpp"
#include "lapack/whole/checks.hpp"
#include "lapack/whole/spectrum.hpp"
#include "lapack/whole/svd_arguments.hpp"
#include "runtime/host_kernels.hpp"

namespace tileblas::lapack {
namespace {

/// A, or the adjoint of a wide A, as Q * U * diag(values) * V', where U and V are square.
class Decomposition {
 public:
  Decomposition(Steps& steps, const Call& call, bool keeps_square = false) : steps_(steps) {
    Matrix square = call.is_reduced
                        ? steps.upload_triangle(call.a, Uplo::upper, /*is_hermitian=*/false)
                        : upload_as_tall(steps, call.a);
    const Spectrum spectrum(steps, square);
    const Index n = square.cols;
    if (square.rows > n) square = qr_.emplace(Qr::of(steps, square)).copy_r(steps);
    if (keeps_square) exact_square = steps.copy(square);
    u = steps.matrix(n, n);
    values = steps.reals(n);
    vt = steps.matrix(n, n);
    spectrum.solve(
        square,
        {.kernel = {Operation::gesdd}, .a = square, .c = u, .values = values, .right_vectors = vt});
  }

  void apply_q(Op op, Matrix x) const {
    if (qr_) qr_->apply_q(steps_, op, x);
  }

  /// The first columns of Q * diag(U, I).
  Matrix long_vectors(Index count) const {
    if (!qr_) return u;
    const Matrix vectors = steps_.identity(qr_->factors.rows, count);
    steps_.copy(u, vectors.block(0, 0, u.rows, u.cols));
    apply_q(Op::none, vectors);
    return vectors;
  }

  Matrix u;
  Matrix values;
  Matrix vt;
  Matrix exact_square;  ///< What U * diag(values) * V' approximates.

 private:
  Steps& steps_;
  std::optional<Qr> qr_;
};

/// LAPACK destroys A, and some programs, such as scipy's tests, look for that to tell that it
/// worked in place. One element is enough for them.
void destroy_a(const Call& call, ConstMatrix values) {
  set_elements({.kernel = {.operation = Operation::set_diagonal, .alpha = -real_at(values, 0)},
                .c = call.a.block(0, 0, 1, 1)});
}

void add_svd_steps(Steps& steps, const Call& call) {
  const Matrix &left = call.vectors, &right = call.right_vectors;
  const Decomposition tall(steps, call);
  steps.download(tall.values, [=](ConstMatrix values) {
    write(values, call.values);
    destroy_a(call, values);
  });
  if (left.rows > 0)
    steps.download(is_wide(call.a) ? steps.adjoint(tall.vt) : tall.long_vectors(left.cols), left);
  if (right.rows > 0)
    steps.download(is_wide(call.a) ? steps.adjoint(tall.long_vectors(right.rows)) : tall.vt, right);
}

/// Singular values up to this count as zero. It is rounded as LAPACK rounds it.
double cutoff_of(const Call& call, ConstMatrix values) {
  const double share =
      call.tolerance > 0 && call.tolerance < 1 ? call.tolerance : unit_roundoff(values.precision);
  return values.precision == Precision::s
             ? static_cast<float>(share) * static_cast<float>(real_at(values, 0))
             : share * real_at(values, 0);
}

Index rank_of(const Call& call, ConstMatrix values) {
  const double cutoff = cutoff_of(call, values);
  Index rank = 0;
  while (rank < values.rows && real_at(values, rank) > cutoff) ++rank;
  return rank;
}

/// Replaces the singular values with those of the pseudoinverse.
std::optional<Refusal> invert(const Call& call, Matrix values) {
  const Index rank = rank_of(call, values);
  // A value that is truly zero comes out as a rounding error, and dividing by that would ruin the
  // solution. The CPU often finds an exact zero.
  const bool may_be_zero =
      rank > 0 && real_at(values, rank - 1) < share_that_may_be_zero(call.a) * real_at(values, 0);
  for (Index i = 0; i < values.rows; ++i)
    set_real_at(values, i, i < rank ? 1 / real_at(values, i) : 0);
  if (may_be_zero) return Refusal{"the rank depends on rounding errors"};
  return std::nullopt;
}

// For a tall A, x = V * S^+ * U' * Q' * b, and the rest of Q' * b is the residual. For a wide one,
// x = Q * U * S^+ * V' * b.
void add_gelsd_steps(Steps& steps, const Call& call) {
  const bool is_tall = !is_wide(call.a);
  const Decomposition tall(steps, call, /*keeps_square=*/true);
  const Matrix inverses = steps.reals(tall.values.rows);
  steps.copy(tall.values, inverses);
  steps.edit(inverses, [=](Matrix values) { return invert(call, values); });

  const Matrix b = upload_right_hand_sides(steps, call.b, call.a.rows);
  const Matrix top = b.block(0, 0, inverses.rows, b.cols);
  const Matrix x = steps.matrix(top.rows, top.cols), y = steps.matrix(top.rows, top.cols);
  const auto add_solution = [&](double beta) {
    const Op op = is_tall ? Op::adjoint : Op::none;
    steps.multiply(op, is_tall ? tall.u : tall.vt, top, y);
    steps.scale_rows(y, inverses);
    steps.run({{.op_a = op, .beta = beta}, is_tall ? tall.vt : tall.u, y, x});
  };
  if (is_tall) tall.apply_q(Op::adjoint, b);
  add_solution(0);
  // One step of refinement wins back the digits that the SVD loses on columns in different units.
  const Op op = is_tall ? Op::none : Op::adjoint;
  steps.run({{.op_a = op, .alpha = -1, .beta = 1}, tall.exact_square, x, top});
  add_solution(1);
  steps.copy(x, top);
  if (!is_tall) tall.apply_q(Op::none, b);

  steps.download(b, call.b);
  steps.download(tall.values, [=](ConstMatrix values) {
    write(values, call.values);
    destroy_a(call, values);
    call.found.set(0, rank_of(call, values));
  });
}

/// A tall matrix is reduced to R in strips, so only that must fit on a device. Any long vectors are
/// then R's, times Q.
template <void (*add_steps)(Steps&, const Call&)>
Stages by_way_of_r(const Call& call) {
  // The CPU may have to take R over, and beyond this its workspace overflows 32 bits.
  constexpr Index most_columns = 20000;
  const Index n = call.a.cols;
  const Matrix& left = call.vectors;
  const bool is_thin = left.rows == 0 || (left.cols == n && left.data != call.a.data);
  if (call.a.rows < 2 * n || n > most_columns || !is_thin ||
      call.right_vectors.data == call.a.data || !has_strips(call))
    return {};

  const auto tau = std::make_shared<std::vector<Scalar>>(n);
  Call qr = call, on_r = call;
  qr.values = {reinterpret_cast<std::byte*>(tau->data()), call.a.precision, n, 1, n};
  on_r.is_reduced = true;
  for (Matrix* x : {&on_r.a, &on_r.b, &on_r.vectors}) x->rows = std::min(x->rows, n);
  Stages stages{householder_stage(qr, cut_geqrf, tau), stage_of(on_r, add_steps)};
  qr.b = left;
  if (left.rows > 0) stages.push_back(householder_stage(qr, cut_extension, tau));
  return stages;
}

/// With a smaller RCOND the rank may depend on rounding errors, and that shows only once A is gone.
Stages gelsd_by_way_of_r(const Call& call) {
  const ConstMatrix column_of_r = call.a.block(0, 0, call.values.rows, 1);
  const bool is_safe = call.tolerance < 1 && call.tolerance >= share_that_may_be_zero(column_of_r);
  return is_safe ? by_way_of_r<add_gelsd_steps>(call) : Stages();
}

Cost svd_cost(const Call& call) {
  const auto m = static_cast<double>(std::max(call.a.rows, call.a.cols));
  const auto n = static_cast<double>(call.values.rows);
  const auto vectors = static_cast<double>(std::max(call.vectors.cols, call.right_vectors.rows));
  const Cost first = m > n ? qr_cost(call) : Cost{};
  const double by_q = first.products + 2 * (m - n) * n * vectors;
  // The polar method takes several QR factorisations and an eigenproblem, with or without vectors.
  return {.products = by_q + (vectors > 0 ? 14 : 4) * n * n * n / 3,
          .passes = first.passes + (vectors > 0 ? 380 : 220) * n / m,
          .kernels_per_column = first.kernels_per_column + 10,
          .solver_products = by_q + 20 * n * n * n};
}

constexpr Driver svd_driver(void (*read)(Reader&)) {
  return {.read = read,
          .stages = in_turn<add_svd_steps>,
          .cost = svd_cost,
          .shape = shape_of_decomposition,
          .in_tiles = by_way_of_r<add_svd_steps>,
          .suits_tiles = has_moderate_columns};
}

}  // namespace

constinit const Driver drivers::gesdd = svd_driver(read_gesdd);
constinit const Driver drivers::gesvd = svd_driver(read_gesvd);

constinit const Driver drivers::gelsd{
    .read = read_gelsd,
    .stages = in_turn<add_gelsd_steps>,
    .cost = svd_cost,
    .shape = shape_of_decomposition,
    .suits_a_device =
        [](const Call& call) { return !std::isnan(call.tolerance) && has_nonzero_matrix(call); },
    .returns_early = clears_b_if_zero,
    .in_tiles = gelsd_by_way_of_r,
    .suits_tiles = has_moderate_columns};

}  // namespace tileblas::lapack
