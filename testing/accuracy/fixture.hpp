// The settings and the checks that the tests of this folder share.
#pragma once

#include "testing/accuracy/exact.hpp"
#include "testing/accuracy/products.hpp"

namespace tileblas::test {

template <class T>
class Emulated : public ::testing::Test {
 protected:
  Emulated() {
    EXPECT_EQ(tileblas_set("MATH", "forced"), 0);
    EXPECT_EQ(tileblas_set("TILE", deep_tile), 0);
  }

  Random random{1};
};

using AllPrecisions = ::testing::Types<float, double, std::complex<float>, std::complex<double>>;
TYPED_TEST_SUITE(Emulated, AllPrecisions);

/// Expects a product of one step to meet the bound of the arithmetic that ran. Gives its worst
/// error, as a share of that bound.
template <class T>
double expect_accurate(const Matrix<T>& a, const Matrix<T>& b, const Product<T>& product) {
  EXPECT_TRUE(product.is_emulated() || product.is_refused());
  long double worst = 0;
  std::array<int, 3> at{};
  for (int j = 0; j < b.cols; ++j) {
    for (int i = 0; i < a.rows; ++i) {
      for (int part = 0; part < parts_of<T>; ++part) {
        const long double share =
            share_of_bound(a, b, product.c(i, j), i, j, part, product.is_emulated());
        if (share > worst) at = {i, j, part};
        worst = std::max(worst, share);
      }
    }
  }
  EXPECT_LE(worst, 1) << (product.is_emulated() ? "emulated" : "native") << " element (" << at[0]
                      << ", " << at[1] << "), part " << at[2];
  return static_cast<double>(worst);
}

template <class T>
Product<T> multiply_and_check(const Matrix<T>& a, const Matrix<T>& b) {
  Product<T> product = multiply(a, b);
  expect_accurate(a, b, product);
  return product;
}

/// Checks products that lie on both sides of the guard's limit.
struct Sweep {
  int accepted = 0;
  int refused = 0;
  double worst_accepted = 0;  ///< As a share of the bound.

  template <class T>
  bool accepts(const Matrix<T>& a, const Matrix<T>& b) {
    const Product<T> product = multiply(a, b);
    const double share = expect_accurate(a, b, product);
    ++(product.is_emulated() ? accepted : refused);
    if (product.is_emulated()) worst_accepted = std::max(worst_accepted, share);
    return product.is_emulated();
  }

  void expect_both_verdicts(int times = 1) const {
    EXPECT_GE(accepted, times);
    EXPECT_GE(refused, times);
  }
};

/// Equal parts, where any NaN equals any other.
template <class T>
::testing::AssertionResult same_values(const Matrix<T>& got, const Matrix<T>& want) {
  for (std::size_t i = 0; i < want.values.size(); ++i) {
    for (int part = 0; part < parts_of<T>; ++part) {
      const double x = part_of(got.values[i], part);
      const double y = part_of(want.values[i], part);
      if (x != y && !(std::isnan(x) && std::isnan(y))) {
        return ::testing::AssertionFailure()
               << "part " << part << " of element " << i << " is " << x << ", not " << y;
      }
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace tileblas::test
