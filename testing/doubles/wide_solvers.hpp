// Householder's and Jacobi's methods for the double's cuSOLVER. They work in extended precision, so
// that their error is little more than the rounding of their results.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <utility>
#include <vector>

namespace strict_cuda::wide {

using Real = long double;
using Number = std::complex<Real>;

class Matrix {
 public:
  Matrix(long height, long width, auto value_at) : rows(height), cols(width) {
    for (long j = 0; j < cols; ++j) {
      for (long i = 0; i < rows; ++i) values_.push_back(Number(value_at(i, j)));
    }
  }

  Number& operator()(long i, long j) { return values_[i + j * rows]; }
  Number operator()(long i, long j) const { return values_[i + j * rows]; }

  /// Of two columns, from row `top` down.
  Number dot(long p, long q, long top = 0) const {
    Number sum = 0;
    for (long i = top; i < rows; ++i) sum += std::conj((*this)(i, p)) * (*this)(i, q);
    return sum;
  }

  Real norm() const {
    Real sum = 0;
    for (const Number& x : values_) sum += std::norm(x);
    return std::sqrt(sum);
  }

  long rows;
  long cols;

 private:
  std::vector<Number> values_;
};

inline Matrix identity(long rows, long cols) {
  return {rows, cols, [](long i, long j) { return i == j ? 1 : 0; }};
}

inline Matrix adjoint(const Matrix& x) {
  return {x.cols, x.rows, [&](long i, long j) { return std::conj(x(j, i)); }};
}

/// Multiplies c, from column `first` on, by I - tau * v * v'. v lies below a(k, k), and has 1
/// there.
inline void reflect(const Matrix& a, long k, Number tau, Matrix& c, long first = 0) {
  for (long j = first; j < c.cols; ++j) {
    Number sum = c(k, j);
    for (long i = k + 1; i < c.rows; ++i) sum += std::conj(a(i, k)) * c(i, j);
    sum *= tau;
    c(k, j) -= sum;
    for (long i = k + 1; i < c.rows; ++i) c(i, j) -= a(i, k) * sum;
  }
}

/// As GEQRF. Returns the column of scalar factors.
inline Matrix factor_qr(Matrix& a) {
  Matrix tau(std::min(a.rows, a.cols), 1, [](long, long) { return 0; });
  for (long k = 0; k < tau.rows; ++k) {
    const Number alpha = a(k, k);
    if (a.dot(k, k, k + 1).real() == 0 && alpha.imag() == 0) continue;
    const Real beta = -std::copysign(std::sqrt(a.dot(k, k, k).real()), alpha.real());
    tau(k, 0) = (beta - alpha) / beta;
    for (long i = k + 1; i < a.rows; ++i) a(i, k) /= alpha - beta;
    a(k, k) = beta;
    reflect(a, k, std::conj(tau(k, 0)), a, k + 1);
  }
  return tau;
}

/// Q * c, or Q' * c.
inline Matrix times_q(const Matrix& a, const Matrix& tau, Matrix c, bool is_adjoint = false) {
  for (long turn = 0; turn < tau.rows; ++turn) {
    const long k = is_adjoint ? turn : tau.rows - 1 - turn;
    reflect(a, k, is_adjoint ? std::conj(tau(k, 0)) : tau(k, 0), c);
  }
  return c;
}

/// Rotates pairs of columns until all are orthogonal. Returns the product of the rotations.
inline Matrix orthogonalise(Matrix& a) {
  constexpr Real tolerance = 0x1p-57L;
  const Real negligible = std::norm(0x1p-64L * a.norm());
  Matrix v = identity(a.cols, a.cols);
  for (bool has_rotated = true; std::exchange(has_rotated, false);) {
    for (long q = 1; q < a.cols; ++q) {
      for (long p = 0; p < q; ++p) {
        const Real pp = a.dot(p, p).real(), qq = a.dot(q, q).real();
        const Number pq = a.dot(p, q);
        const Real size = std::abs(pq);
        if (std::min(pp, qq) <= negligible || size <= tolerance * std::sqrt(pp * qq)) continue;
        const Real zeta = (qq - pp) / (2 * size);
        const Real tangent = std::copysign(1 / (std::abs(zeta) + std::hypot(1.0L, zeta)), zeta);
        const Real cosine = 1 / std::hypot(1.0L, tangent);
        const Number sine = cosine * tangent * pq / size;
        for (Matrix* x : {&a, &v}) {
          for (long i = 0; i < x->rows; ++i) {
            const Number left = (*x)(i, p), right = (*x)(i, q);
            (*x)(i, p) = cosine * left - std::conj(sine) * right;
            (*x)(i, q) = sine * left + cosine * right;
          }
        }
        has_rotated = true;
      }
    }
  }
  return v;
}

struct Decomposition {
  Matrix u;
  Matrix values;
  Matrix v;
};

/// The thin SVD of a matrix that is not wide.
inline Decomposition svd(Matrix a) {
  const long m = a.rows, n = a.cols;
  const Matrix v = orthogonalise(a);
  const Matrix norms(n, 1, [&](long j, long) { return std::sqrt(a.dot(j, j).real()); });
  std::vector<long> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](long p, long q) { return norms(p, 0).real() > norms(q, 0).real(); });
  // Scaling the columns would give no vectors for singular values of zero.
  Matrix r(m, n, [&](long i, long j) { return a(i, order[j]); });
  const Matrix tau = factor_qr(r);
  const auto sign = [&](long i, long j) { return i != j ? 0 : r(j, j).real() < 0 ? -1 : 1; };
  return {times_q(r, tau, {m, n, sign}),
          {n, 1, [&](long j, long) { return norms(order[j], 0); }},
          {n, n, [&](long i, long j) { return v(i, order[j]); }}};
}

/// The eigenvalues of a Hermitian matrix ascend as the singular values of shift * I - A descend.
inline Decomposition eigen(const Matrix& a) {
  const Real shift = 2 * a.norm();
  Decomposition result =
      svd({a.rows, a.cols, [&](long i, long j) { return (i == j ? shift : 0) - a(i, j); }});
  for (long i = 0; i < a.rows; ++i) result.values(i, 0) = shift - result.values(i, 0);
  return result;
}

}  // namespace strict_cuda::wide
