// Textbook linear algebra in complex double precision, by which LAPACK's results are judged.
#pragma once

#include <cmath>
#include <complex>
#include <vector>

#include "testing/support/reference.hpp"

namespace tileblas::test {

class Wide {
 public:
  using Value = std::complex<double>;

  Wide(int height, int width, auto value_at) : rows(height), cols(width) {
    for (int j = 0; j < cols; ++j) {
      for (int i = 0; i < rows; ++i) values_.push_back(Value(value_at(i, j)));
    }
  }
  template <class T>
  Wide(View<T> x) : Wide(x.rows, x.cols, x) {}

  static Wide identity(int n) {
    return {n, n, [](int i, int j) { return i == j ? 1.0 : 0.0; }};
  }

  Value operator()(int i, int j) const { return values_[i + static_cast<std::size_t>(j) * rows]; }

  Wide leading(int height, int width) const { return {height, width, *this}; }

  Wide op(char trans) const {
    if (trans == 'N') return *this;
    return {cols, rows,
            [&](int i, int j) { return trans == 'C' ? std::conj((*this)(j, i)) : (*this)(j, i); }};
  }

  Wide triangle(char uplo, char diag = 'N') const {
    return {
        rows, cols, [&](int i, int j) {
          return i == j && diag == 'U' ? 1 : (uplo == 'U' ? i <= j : i >= j) ? (*this)(i, j) : 0;
        }};
  }

  /// The Hermitian matrix of which it holds that triangle.
  Wide hermitian(char uplo) const {
    return {rows, cols, [&](int i, int j) {
              return i == j                     ? (*this)(i, i).real()
                     : (uplo == 'U') == (i < j) ? (*this)(i, j)
                                                : std::conj((*this)(j, i));
            }};
  }

  /// U' * U or L * L'.
  Wide from_cholesky(char uplo) const {
    const Wide factor = triangle(uplo);
    return uplo == 'U' ? factor.op('C') * factor : factor * factor.op('C');
  }

  /// P * L * U.
  Wide from_lu(const std::vector<int>& pivots) const {
    const int k = std::min(rows, cols);
    Wide product = leading(rows, k).triangle('L', 'U') * leading(k, cols).triangle('U');
    for (int i = k - 1; i >= 0; --i) {
      for (std::size_t top = 0; top < product.values_.size(); top += rows) {
        std::swap(product.values_[top + i], product.values_.at(top + pivots[i] - 1));
      }
    }
    return product;
  }

  friend Wide operator*(const Wide& a, const Wide& b) {
    return {a.rows, b.cols, [&](int i, int j) {
              Value sum = 0;
              for (int l = 0; l < a.cols; ++l) sum += a(i, l) * b(l, j);
              return sum;
            }};
  }

  /// The largest sum of a column; NaN if it holds one.
  double norm() const {
    double largest = 0;
    for (int j = 0; j < cols; ++j) {
      double sum = 0;
      for (int i = 0; i < rows; ++i) sum += std::abs((*this)(i, j));
      if (sum > largest || std::isnan(sum)) largest = sum;
    }
    return largest;
  }

  int rows;
  int cols;

 private:
  std::vector<Value> values_;
};

/// As LAPACK's testers judge: the error is a modest multiple of T's rounding, relative to `scale`.
template <class T>
::testing::AssertionResult close(const Wide& got, const Wide& want, double scale) {
  const double error =
      Wide(got.rows, got.cols, [&](int i, int j) { return got(i, j) - want(i, j); }).norm();
  const double ratio =
      error / (double{std::numeric_limits<RealOf<T>>::epsilon()} * std::max(got.rows, 4));
  if (ratio <= 4 * scale) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "the error is " << ratio / scale << " times n * epsilon";
}

/// Uniform in -1 to 1, with NaNs in the padding.
template <class T>
Dense<T> random_matrix(Random& random, int rows, int cols) {
  Dense<T> x(random, rows, cols, pick(random, 0, 3));
  const auto real = [&] { return pick(random, -9999, 9999) / 9999.0; };
  x.view().fill([&] {
    const double re = real();
    return number<T>(re, real());
  });
  return x;
}

/// Well conditioned as a triangle, and positive definite as a Hermitian matrix. What a routine must
/// not read is NaN.
template <class T>
Dense<T> random_triangle(Random& random, int n, char uplo, char diag = 'N') {
  Dense<T> x = random_matrix<T>(random, n, n);
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < n; ++i) {
      T& element = x.view()(i, j);
      element = i == j ? T(2 + std::real(element) / 2) : element / static_cast<RealOf<T>>(n);
      if (i == j ? diag == 'U' : (uplo == 'U') != (i < j)) element = not_a_number<T>();
    }
  }
  return x;
}

}  // namespace tileblas::test
