// The guard accepts ordinary data, and nothing that breaks the bound.
#include "testing/accuracy/fixture.hpp"

namespace tileblas::test {
namespace {

TYPED_TEST(Emulated, OnlyOrdinaryKindsOfDataAreAccepted) {
  for (const Kind& kind : kinds) {
    SCOPED_TRACE(kind.name);
    const auto a = kind.matrix<TypeParam>(this->random, 5, 8192);
    const auto b = kind.matrix<TypeParam>(this->random, 8192, 4);
    EXPECT_EQ(multiply_and_check(a, b).is_emulated(), kind.is_ordinary);
  }
}

// A peak sets each row's scale, and meets a zero. The other elements are equal, so their rounding
// errors all add up. That is the worst case, which the guard must assume.
TYPED_TEST(Emulated, TheBoundHoldsWhereEveryRoundingErrsTheSameWay) {
  using T = TypeParam;
  constexpr int depth = 1024;
  const Matrix<T> ones(depth, 1, [](int k, int) { return number<T>(k == 0 ? 0 : 1); });
  for (const bool peaks_are_in_a : {true, false}) {
    Sweep sweep;
    for (int gap = 6; gap <= 18; ++gap) {
      SCOPED_TRACE(gap);
      const auto floors = scaled(uniform_matrix<T>(this->random, 16, 1, 1, 1.05), -gap);
      const Matrix<T> peaks(16, depth, [&](int i, int k) { return k == 0 ? T{1} : floors(i, 0); });
      peaks_are_in_a ? sweep.accepts(peaks, ones) : sweep.accepts(ones.op('T'), peaks.op('T'));
    }
    sweep.expect_both_verdicts();
    EXPECT_GT(sweep.worst_accepted, 0.2) << "The data no longer come near the bound.";
  }
}

// Truncation would move every term the same way, by half a unit of its line on average.
TYPED_TEST(Emulated, ErrorsOnDataOfOneSignHaveNoBias) {
  using T = TypeParam;
  auto a = uniform_matrix<T>(this->random, 16, 1024, 0, 1);
  const Matrix<T> b(1024, 1, [](int k, int) { return number<T>(k == 0 ? 0 : 1); });
  // Peaks that meet a zero make those units larger than the result's last place.
  for (int i = 0; i < a.rows; ++i) a(i, 0) = number<T>(Limits<T>::digits == 24 ? 1024 : 128);
  const Product<T> product = multiply(a, b);
  ASSERT_TRUE(product.is_emulated());
  long double bias = 0;
  for (int i = 0; i < a.rows; ++i) {
    const ExactSum sum = exact_sum(a, b, i, 0, 0);
    bias += static_cast<long double>(std::real(product.c(i, 0)) - sum.value) / sum.magnitude;
  }
  EXPECT_LT(std::abs(bias / a.rows), unit_roundoff<T>);
}

TYPED_TEST(Emulated, OneBadElementAnywhereRefusesTheStep) {
  using T = TypeParam;
  const auto a = uniform_matrix<T>(this->random, 18, 32, 1, 2);
  const auto b = uniform_matrix<T>(this->random, 32, 19, 1, 2);
  ASSERT_TRUE(multiply(a, b).is_emulated());
  for (int j = 0; j < b.cols; ++j) {
    // Row i and column j meet only in one tiny term.
    const int i = j % a.rows;
    auto left = a;
    auto right = b;
    for (int k = 1; k < 32; ++k) (k % 2 == 0 ? left(i, k) : right(k, j)) = 0;
    left(i, 0) = scaled(a(i, 0), -40);
    EXPECT_TRUE(multiply(left, right).is_refused()) << "column " << j;
  }
}

// Each case widens its spread of exponents until it is refused, and so passes the guard's limit.
TYPED_TEST(Emulated, TheBoundHoldsOnRandomShapesSpreadsAndSparsity) {
  using T = TypeParam;
  Random& source = this->random;
  Sweep sweep;
  for (int trial = 0; trial < 80; ++trial) {
    const int m = pick(source, 1, 4);
    const int n = pick(source, 1, 4);
    const int depth = trial < 10 ? trial + 1 : pick(source, 1, 4 << pick(source, 0, 8));
    const auto operand = [&](int rows, int cols) {
      const double zeros = pick(source, 0, 1) * uniform(source, 0, 0.9);
      const double least = pick(source, -1, 0);
      return Matrix<T>(rows, cols, [&](int, int) {
        return drawn<T>([&] { return uniform(source, 0, 1) < zeros ? 0 : uniform(source, least); });
      });
    };
    const Matrix<T> a = operand(m, depth);
    const Matrix<T> b = operand(depth, n);
    // Large elements of a meet large ones of b, small ones, or any.
    const int pairing = pick(source, -1, 1);
    const auto heights = uniform_matrix<double>(source, depth, 2);
    for (int spread = 0; spread <= 40; spread += 1 + spread / 4) {
      SCOPED_TRACE(::testing::Message() << "trial " << trial << ", spread " << spread);
      const auto exponent = [&](int k, int of) {
        return static_cast<int>(spread * heights(k, of));
      };
      const Matrix<T> left(m, depth, [&](int i, int k) { return scaled(a(i, k), exponent(k, 0)); });
      const Matrix<T> right(depth, n, [&](int k, int j) {
        return scaled(b(k, j), pairing == 0 ? exponent(k, 1) : pairing * exponent(k, 0));
      });
      if (!sweep.accepts(left, right)) break;
    }
  }
  sweep.expect_both_verdicts(30);
}

// The next three are the tests of Demmel and others for grading a BLAS.
template <class T>
std::vector<int> grading_spreads() {
  if (Limits<T>::digits == 24) return {0, 1, 2, 3, 4, 6, 8, 12, 24, 40, 56};
  return {0, 1, 2, 3, 4, 6, 8, 12, 27, 53, 100, 500};
}

TYPED_TEST(Emulated, LinesThatShareOneSmallEntry) {
  using T = TypeParam;
  const auto x = uniform_matrix<T>(this->random, 4, 64, 1, 2);
  const auto y = uniform_matrix<T>(this->random, 64, 4, 1, 2);
  for (const int s : grading_spreads<T>()) {
    SCOPED_TRACE(s);
    const auto entry = [&](T value, int k, int side) {
      return k == 0 ? scaled(value, -s) : k % 2 == side ? value : T{0};
    };
    const Matrix<T> a(4, 64, [&](int i, int k) { return entry(x(i, k), k, 0); });
    const Matrix<T> b(64, 4, [&](int k, int j) { return entry(y(k, j), k, 1); });
    const bool is_refused = multiply_and_check(a, b).is_refused();
    EXPECT_TRUE(is_refused || s < 24);
  }
}

TYPED_TEST(Emulated, RowsAndColumnsThatAreScaledInversely) {
  using T = TypeParam;
  constexpr int depth = 64;
  const auto x = uniform_matrix<T>(this->random, depth, 1, 1, 2);
  Sweep sweep;
  for (const int s : grading_spreads<T>()) {
    SCOPED_TRACE(s);
    const auto entry = [&](int line, int k, int sign) {
      const int at = (k + 8 * line) % depth;
      return scaled(x(at, 0), sign * (2 * s * at / (depth - 1) - s));
    };
    sweep.accepts(Matrix<T>(8, depth, [&](int i, int k) { return entry(i, k, 1); }),
                  Matrix<T>(depth, 8, [&](int k, int j) { return entry(j, k, -1); }));
  }
  sweep.expect_both_verdicts();
}

TYPED_TEST(Emulated, ScalingWholeLinesChangesOnlyExponents) {
  using T = TypeParam;
  const auto x = uniform_matrix<T>(this->random, 5, 200);
  const auto y = uniform_matrix<T>(this->random, 200, 5);
  const Matrix<T> plain = multiply(x, y).c;
  for (const int s : grading_spreads<T>()) {
    SCOPED_TRACE(s);
    const auto exponent = [&](int line) { return s * (line - 2) / 2; };
    const Product<T> product = multiply_and_check(
        Matrix<T>(5, 200, [&](int i, int k) { return scaled(x(i, k), exponent(i)); }),
        Matrix<T>(200, 5, [&](int k, int j) { return scaled(y(k, j), exponent(j)); }));
    const Matrix<T> want(
        5, 5, [&](int i, int j) { return scaled(plain(i, j), exponent(i) + exponent(j)); });
    EXPECT_TRUE(product.is_emulated());
    EXPECT_TRUE(same_values(product.c, want));
  }
}

template <class T>
using EmulatedComplex = Emulated<T>;
// The sanitizers' runs leave out the second.
using ComplexPrecisions = ::testing::Types<std::complex<double>, std::complex<float>>;
TYPED_TEST_SUITE(EmulatedComplex, ComplexPrecisions);

// Complex-step differentiation keeps its answer in a tiny imaginary part.
TYPED_TEST(EmulatedComplex, ATinyPartIsAsAccurateAsALargeOne) {
  using T = TypeParam;
  const auto x = uniform_matrix<T>(this->random, 4, 100);
  const auto y = uniform_matrix<RealOf<T>>(this->random, 100, 4);
  const Matrix<T> b(100, 4, [&](int k, int j) { return y(k, j); });
  // Multiplying by i moves the tiny part to the real side.
  for (const T turn : {T{1, 0}, T{0, 1}}) {
    Sweep sweep;
    for (const int s : {0, 2, 4, 6, 8, 12, 16, 24, 53, Limits<T>::digits == 24 ? 100 : 332}) {
      SCOPED_TRACE(s);
      const Matrix<T> a(4, 100, [&](int i, int k) {
        return turn * T{x(i, k).real(), scaled(x(i, k).imag(), -s)};
      });
      sweep.accepts(a, b);
      sweep.accepts(b.op('T'), a.op('T'));
    }
    sweep.expect_both_verdicts();
  }
}

}  // namespace
}  // namespace tileblas::test
