// A check applies both sides of the equation that defines a result to a few random vectors, the
// probes. That takes O(n^2) operations, and only our own kernels and the BLAS.
#include "lapack/whole/checks.hpp"

#include <cmath>
#include <memory>

#include "lapack/whole/columns.hpp"
#include "lapack/whole/eigenpairs.hpp"
#include "lapack/whole/ldl.hpp"
#include "lapack/whole/reflectors.hpp"

namespace tileblas::lapack {
namespace {

/// A fault is almost never orthogonal to every probe. A very narrow matrix gets fewer, since they
/// would take more memory than it does.
Index probes_for(ConstMatrix x) {
  return std::max(x.rows, x.cols) > 1024 * std::min(x.rows, x.cols) ? 2 : 8;
}

/// What the host gathers to judge GEEV's results, whose pairs no kernel of ours knows.
struct Eigensystem {
  using Sum = std::complex<long double>;

  Precision precision;
  double allowed;
  Sum trace;
  double size = 0;  ///< Of A's products with the probes.
  std::vector<Scalar> values;

  /// `sides` has V^T * A^T * x, and beside it V^T * x. Each row belongs to one vector.
  std::optional<Refusal> judge(ConstMatrix sides) const {
    const auto failed = [](const char* fault) { return Refusal{fault, /*is_failed_check=*/true}; };
    const Index n = sides.rows, probes = sides.cols / 2;
    double error = 0, norm = size;
    for (Index j = 0; j < n; j += columns_for(values[j], precision)) {
      const bool is_pair = columns_for(values[j], precision) == 2;
      if (is_pair && !(values[j].imag() > 0 && j + 1 < n && values[j + 1] == std::conj(values[j])))
        return failed("conjugate values are not side by side");
      const auto at = [&](Index k) {
        return is_pair ? Scalar(scalar_at(sides, j, k).real(), scalar_at(sides, j + 1, k).real())
                       : scalar_at(sides, j, k);
      };
      double length = 0;
      for (Index k = 0; k < probes; ++k) {
        portable::raise_size(error, std::abs(at(k) - values[j] * at(probes + k)));
        norm = std::max(norm, std::abs(at(k)));
        length = std::max(length, std::abs(at(probes + k)));
      }
      if (length < 0.01 || length > 10) return failed("a vector does not have length 1");
    }
    if (!(error <= allowed * norm)) return failed("a value and its vector do not fit the matrix");
    // Each pair may be right, and yet one be there twice.
    Sum rest = trace;
    double magnitudes = norm * std::sqrt(n);
    for (const Scalar value : values) rest -= value, magnitudes += std::abs(value);
    if (!(std::abs(rest) <= allowed * magnitudes))
      return failed("the values do not add up to the trace");
    return std::nullopt;
  }
};

class Check {
 public:
  using Rest = std::function<void()>;

  Check(Steps& steps, const Launch& launch)
      : steps_(steps),
        launch_(launch),
        probes_(probes_for(launch.c)),
        for_values_(allowed_error(launch.c)),
        for_vectors_(for_values_ +
                     static_cast<double>(launch.values.rows) * unit_roundoff(launch.c.precision)) {}

  /// A = L * L'
  Rest cholesky() const {
    const Matrix a = launch_.c, x = random(a.rows), image = steps_.matrix(x.rows, x.cols);
    const Uplo uplo = launch_.kernel.uplo;
    steps_.run({{.operation = Operation::hemm, .uplo = uplo}, a, x, image});
    return [=, *this] {
      const bool is_lower = uplo == Uplo::lower;
      const Matrix half = steps_.matrix(x.rows, x.cols);
      multiply_by_triangle(uplo, is_lower ? Op::adjoint : Op::none, a, x, half);
      multiply_by_triangle(uplo, is_lower ? Op::none : Op::adjoint, a, half, x);
      expect_equal(image, x, for_values_, "a Cholesky factor is wrong");
    };
  }

  /// Q' * A = R, and Q * Q' = I
  Rest qr() const {
    const Matrix a = launch_.c, x = random(a.cols);
    const Index k = launch_.values.rows;
    const Matrix both = steps_.matrix(a.rows, 2 * probes_);
    const Matrix image = both.block(0, 0, a.rows, probes_);
    const Matrix y = both.block(0, probes_, a.rows, probes_);
    steps_.multiply(Op::none, a, x, image);
    return [=, *this] {
      const Reflectors q(steps_, a, launch_.values);
      const Matrix expected = random(a.rows);
      steps_.copy(expected, y);
      q.apply(Op::adjoint, both);
      q.apply(Op::none, y);
      expect_equal(expected, y, for_vectors_, "Q is not orthogonal");

      const Matrix top = expected.block(0, 0, k, probes_);
      steps_.clear(expected);
      multiply_by_triangle(Uplo::upper, Op::none, a.block(0, 0, k, k), x.block(0, 0, k, probes_),
                           top);
      if (a.cols > k) {
        steps_.run(
            {{.beta = 1}, a.block(0, k, k, a.cols - k), x.block(k, 0, a.cols - k, probes_), top});
      }
      expect_equal(image, expected, for_vectors_, "Q * R is not A");
    };
  }

  /// The new C = op(Q) * C, or C * op(Q)
  Rest applied_q() const {
    const Matrix c = launch_.c, x = random(c.cols);
    const bool is_left = launch_.kernel.side == Side::left;
    Matrix expected = is_left ? steps_.product(Op::none, c, x) : steps_.copy(x);
    Reflectors(steps_, launch_.a, launch_.values).apply(launch_.kernel.op_a, expected);
    if (!is_left) expected = steps_.product(Op::none, c, expected);
    return [=, *this] {
      expect_equal(expected, steps_.product(Op::none, c, x), for_vectors_,
                   "a product with Q is wrong");
    };
  }

  /// V' * A = diag(values) * V', and V' * V = I
  Rest eigenproblem() const {
    const Matrix a = launch_.c, x = random(a.rows), image = steps_.matrix(x.rows, x.cols);
    steps_.run({{.operation = Operation::hemm, .uplo = launch_.kernel.uplo}, a, x, image});
    return [=, *this] {
      expect_orthonormal(Op::none, a, x);
      expect_scaled(steps_.product(Op::adjoint, a, image), steps_.product(Op::adjoint, a, x));
    };
  }

  /// U' * A = diag(values) * V', and U' * U = V' * V = I
  Rest svd() const {
    const Matrix u = launch_.c, vt = launch_.right_vectors, x = random(u.rows);
    const Matrix image = steps_.product(Op::none, launch_.a, x);
    return [=, *this] {
      expect_orthonormal(Op::none, u, x);
      expect_orthonormal(Op::adjoint, vt, x);
      expect_scaled(steps_.product(Op::adjoint, u, image), steps_.product(Op::none, vt, x));
    };
  }

  /// A * V = V * diag(values), and the values add up to the trace
  Rest general_eigenproblem() const {
    const Matrix a = launch_.c, x = random(a.rows), image = steps_.product(Op::transpose, a, x);
    const auto found = std::make_shared<Eigensystem>(Eigensystem{a.precision, for_values_});
    const Columns columns(steps_, a.cols + probes_);
    columns.measure(image);
    columns.measure(a, {}, probes_);
    columns.inspect([found, probes = probes_](std::span<Column> all) {
      found->size = largest_size(all);
      for (const Column& column : all.subspan(probes))
        found->trace += Scalar(column.diagonal[0], column.diagonal[1]);
      return std::optional<Refusal>();
    });
    return [=, *this] {
      const Matrix sides = steps_.matrix(a.rows, 2 * probes_);
      steps_.multiply(Op::transpose, launch_.right_vectors, image,
                      sides.block(0, 0, a.rows, probes_));
      steps_.multiply(Op::transpose, launch_.right_vectors, x,
                      sides.block(0, probes_, a.rows, probes_));
      steps_.inspect(launch_.values, [=](ConstMatrix values) {
        found->values = eigenvalues_in(values);
        return std::optional<Refusal>();
      });
      steps_.inspect(sides, [=](ConstMatrix copy) { return found->judge(copy); });
    };
  }

  /// A = P * L * D * L^T * P^T
  Rest ldl() const {
    const Matrix a = launch_.c, x = random(a.rows), image = steps_.matrix(x.rows, x.cols);
    steps_.run({{.operation = Operation::symm, .uplo = launch_.kernel.uplo}, a, x, image});
    return [=, *this] {
      Ldl(steps_, launch_.kernel.uplo, a, launch_.values).multiply(x);
      // The elements grow as they are eliminated, and their rounding errors with them.
      expect_equal(image, x, 8 * for_vectors_, "the factors do not give the matrix back");
    };
  }

 private:
  Matrix random(Index rows) const {
    const Matrix x = steps_.matrix(rows, probes_);
    steps_.run({.kernel = {Operation::randomise}, .c = x});
    return x;
  }

  void multiply_by_triangle(Uplo uplo, Op op, ConstMatrix triangle, ConstMatrix x,
                            Matrix to) const {
    steps_.run({{.operation = Operation::trmm, .op_a = op, .uplo = uplo}, triangle, x, to});
  }

  // In the next two comparisons, each row belongs to one vector of the result. So the other vectors
  // cannot dilute its error.

  /// The columns of op(v).
  void expect_orthonormal(Op op, ConstMatrix v, ConstMatrix x) const {
    const Op back = op == Op::none ? Op::adjoint : Op::none;
    expect_equal(x, steps_.product(back, v, steps_.product(op, v, x)), for_vectors_,
                 "the vectors are not orthogonal");
  }

  void expect_scaled(ConstMatrix expected, Matrix x) const {
    steps_.scale_rows(x, launch_.values);
    expect_equal(expected, x, for_values_, "the values and vectors do not give the matrix back");
  }

  /// In every element, relative to the largest.
  void expect_equal(ConstMatrix expected, ConstMatrix found, double allowed,
                    const char* fault) const {
    const Columns columns(steps_, 2 * probes_);
    columns.measure(expected);
    columns.measure(expected, found, probes_);
    columns.inspect([allowed, fault](std::span<Column> all) -> std::optional<Refusal> {
      const double size = largest_size(all.first(all.size() / 2));
      const double error = largest_size(all.last(all.size() / 2));
      if (error <= allowed * size && std::isfinite(size)) return std::nullopt;
      return Refusal{fault, /*is_failed_check=*/true};
    });
  }

  Steps& steps_;
  Launch launch_;
  Index probes_;
  double for_values_;
  /// More, since the rounding errors in a sum over a vector of equal elements do not cancel.
  double for_vectors_;
};

}  // namespace

double allowed_error(ConstMatrix x) {
  const auto order = static_cast<double>(std::max(x.rows, x.cols));
  return (64 + 24 * std::sqrt(order)) * unit_roundoff(x.precision);
}

std::function<void()> begin_check(Steps& steps, const Launch& launch) {
  const Check check(steps, launch);
  switch (solver_kernel_of(launch.kernel.operation).value()) {
    case SolverKernel::potrf: return check.cholesky();
    case SolverKernel::geqrf: return check.qr();
    case SolverKernel::ormqr: return check.applied_q();
    case SolverKernel::syevd: return check.eigenproblem();
    case SolverKernel::gesdd: return check.svd();
    case SolverKernel::geev: return check.general_eigenproblem();
    case SolverKernel::sytrf: return check.ldl();
  }
  return {};
}

}  // namespace tileblas::lapack
