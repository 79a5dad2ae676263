// Matrices made from a formula, and the kinds of random data that the tests multiply.
#pragma once

#include <array>
#include <cmath>

#include "testing/support/reference.hpp"

namespace tileblas::test {

template <class T>
using Limits = std::numeric_limits<RealOf<T>>;

template <class T>
inline constexpr int parts_of = is_real<T> ? 1 : 2;

template <class T>
RealOf<T> part_of(T x, int part) {
  return part == 0 ? std::real(x) : std::imag(x);
}

template <class T>
T conjugate(T x) {
  return number<T>(std::real(x), -std::imag(x));
}

/// x * 2^exponent
template <class T>
T scaled(T x, int exponent) {
  return number<T>(std::ldexp(std::real(x), exponent), std::ldexp(std::imag(x), exponent));
}

/// Draws each part on its own.
template <class T, class Draw>
T drawn(Draw draw) {
  const double re = draw();
  return number<T>(re, is_real<T> ? 0 : draw());
}

/// Column-major, without padding.
template <class T>
struct Matrix {
  int rows;
  int cols;
  std::vector<T> values;

  template <class Formula>
  Matrix(int height, int width, Formula formula) : rows(height), cols(width) {
    for (int j = 0; j < cols; ++j) {
      for (int i = 0; i < rows; ++i) values.push_back(formula(i, j));
    }
  }

  T& operator()(int i, int j) { return values[i + j * rows]; }
  T operator()(int i, int j) const { return values[i + j * rows]; }

  /// Only an output is written through it.
  View<T> view() const { return {const_cast<T*>(values.data()), rows, cols, rows}; }

  /// `trans` is N, T or C.
  Matrix op(char trans) const {
    return {trans == 'N' ? rows : cols, trans == 'N' ? cols : rows,
            [&](int i, int j) { return view().op(trans, i, j); }};
  }
};

inline double uniform(Random& random, double least = -1, double most = 1) {
  return std::uniform_real_distribution<double>(least, most)(random);
}

inline double normal(Random& random) { return std::normal_distribution<double>()(random); }

template <class T>
Matrix<T> uniform_matrix(Random& random, int rows, int cols, double least = -1, double most = 1) {
  return {rows, cols,
          [&](int, int) { return drawn<T>([&] { return uniform(random, least, most); }); }};
}

template <class T>
Matrix<T> scaled(const Matrix<T>& x, int exponent) {
  return {x.rows, x.cols, [&](int i, int j) { return scaled(x(i, j), exponent); }};
}

struct Kind {
  const char* name;
  bool is_ordinary;  ///< Whether the guard should accept a deep product of it.
  /// `offset` is the distance from the diagonal, as a share of the matrix.
  double (*draw)(Random& random, double offset);

  template <class T>
  Matrix<T> matrix(Random& random, int rows, int cols) const {
    return {rows, cols, [&](int i, int j) {
              return drawn<T>([&] { return draw(random, (i + 0.5) / rows - (j + 0.5) / cols); });
            }};
  }
};

template <int spread>
double log_normal(Random& random, double /*offset*/) {
  const double size = std::exp(spread * normal(random));
  return size * uniform(random);
}

inline constexpr std::array kinds{
    Kind{"Uniform in ±1", true, [](Random& random, double) { return uniform(random); }},
    Kind{"Uniform, positive", true, [](Random& random, double) { return uniform(random, 0, 1); }},
    Kind{"Normal, nine tenths zero", true,
         [](Random& random, double) { return pick(random, 0, 9) == 0 ? normal(random) : 0; }},
    Kind{"Uniform × exp(normal)", true, log_normal<1>},
    Kind{"Uniform × exp(4·normal)", false, log_normal<4>},
    Kind{"Narrow Gaussian kernel", false,
         [](Random&, double offset) { return std::exp(-400 * offset * offset); }},
};

}  // namespace tileblas::test
