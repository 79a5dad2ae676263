// A product in quadruple precision, and the bounds that a computed one must meet.
#pragma once

#include <algorithm>

#include "testing/accuracy/matrices.hpp"

namespace tileblas::test {

// It holds any product of two doubles exactly.
#ifdef __SIZEOF_FLOAT128__
__extension__ using Quad = __float128;
#else
using Quad = long double;
static_assert(std::numeric_limits<Quad>::digits == 113);
#endif

template <class T>
inline constexpr long double unit_roundoff = Limits<T>::epsilon() / 2;

/// The real or the imaginary part of one element of a product.
struct ExactSum {
  Quad value = 0;
  long double magnitude = 0;  ///< Its terms of |A| |B|.

  long double error_of(double got) const { return std::abs(static_cast<long double>(got - value)); }
};

template <class T>
ExactSum exact_sum(const Matrix<T>& a, const Matrix<T>& b, int i, int j, int part) {
  ExactSum sum;
  for (int k = 0; k < a.cols; ++k) {
    for (int p = 0; p < parts_of<T>; ++p) {
      const double x = part_of(a(i, k), p);
      const double y = part_of(b(k, j), p ^ part);
      sum.value += Quad{p > part ? -x : x} * y;
      sum.magnitude += std::abs(static_cast<long double>(x) * y);
    }
  }
  return sum;
}

/// The fewer of the nonzeros of row i and of column j. Each part counts.
template <class T>
int fewest_nonzeros(const Matrix<T>& a, const Matrix<T>& b, int i, int j) {
  int in_row = 0;
  int in_column = 0;
  for (int k = 0; k < a.cols; ++k) {
    for (int part = 0; part < parts_of<T>; ++part) {
      in_row += part_of(a(i, k), part) != 0 ? 1 : 0;
      in_column += part_of(b(k, j), part) != 0 ? 1 : 0;
    }
  }
  return std::min(in_row, in_column);
}

/// The error of that part of c(i, j), as a share of what is promised. A NaN gives infinity.
template <class T>
long double share_of_bound(const Matrix<T>& a, const Matrix<T>& b, T element, int i, int j,
                           int part, bool is_emulated) {
  constexpr long double u = unit_roundoff<T>;
  const RealOf<T> got = part_of(element, part);
  if (!std::isfinite(got)) return std::numeric_limits<long double>::infinity();
  const ExactSum sum = exact_sum(a, b, i, j, part);

  if (!is_emulated) {
    // Each term is rounded, and may underflow.
    const int terms = parts_of<T> * a.cols;
    return sum.error_of(got) / (terms * u * (sum.magnitude + Limits<T>::min()));
  }
  const double factor = std::min<double>(std::sqrt(a.cols), fewest_nonzeros(a, b, i, j));
  const long double half_a_place =
      std::ldexp(u, std::ilogb(std::max(std::abs(got), Limits<T>::min())));
  return sum.error_of(got) / (factor * u * sum.magnitude + half_a_place);
}

}  // namespace tileblas::test
