// Products that must have no error at all.
#include <numeric>

#include "testing/accuracy/fixture.hpp"

namespace tileblas::test {
namespace {

TYPED_TEST(Emulated, TheIdentityAndPermutationsAreExact) {
  using T = TypeParam;
  constexpr int n = 70;
  std::vector<int> order(n);
  std::iota(order.begin(), order.end(), 0);
  for (int trial = 0; trial < 2; ++trial) {
    const Matrix<T> p(n, n, [&](int i, int k) { return number<T>(k == order[i] ? 1 : 0); });
    // Only the first has no element so small that it would lose bits.
    for (const double least : {0.5, -1.0}) {
      const auto x = uniform_matrix<T>(this->random, n, 9, least, 1);
      const Matrix<T> want(n, 9, [&](int i, int j) { return x(order[i], j); });
      const Product<T> left = multiply(p, x);
      const Product<T> right = multiply(x, p, 'T', 'T');
      EXPECT_TRUE(same_values(left.c, want));
      EXPECT_TRUE(same_values(right.c, want.op('T')));
      EXPECT_TRUE((left.is_emulated() && right.is_emulated()) || least < 0);
    }
    std::shuffle(order.begin(), order.end(), this->random);
  }
}

// A dense row of this depth may err by 32 u, which is enough to lose an element's last bits.
TYPED_TEST(Emulated, RowsOfTheIdentityAreExactUpToTheGuardsLimit) {
  using T = TypeParam;
  const Matrix<T> rows(8, 1024, [](int i, int k) { return number<T>(k == i + 1 ? 1 : 0); });
  Sweep sweep;
  for (int gap = 0; gap <= 16; ++gap) {
    SCOPED_TRACE(gap);
    auto x = uniform_matrix<T>(this->random, 1024, 1, 1, 2);
    x(0, 0) = scaled(x(0, 0), gap);
    const Matrix<T> want(8, 1, [&](int i, int) { return x(i + 1, 0); });
    EXPECT_TRUE(same_values(multiply(rows, x).c, want));
    EXPECT_TRUE(same_values(multiply(x, rows, 'T', 'T').c, want.op('T')));
    sweep.accepts(rows, x);
  }
  sweep.expect_both_verdicts();
}

// No line is rounded, so even lines that never meet are accepted.
TYPED_TEST(Emulated, SmallIntegersAreExact) {
  using T = TypeParam;
  for (const int depth : {1, 2, 33, 1025}) {
    for (const int one_in : {1, 20}) {
      const auto integer = [&](int, int) {
        return pick(this->random, 1, one_in) == 1 ? small_integer<T>(this->random) : T{0};
      };
      const Matrix<T> a(17, depth, integer);
      const Matrix<T> b(depth, 9, integer);
      const Product<T> product = multiply(a, b);
      Matrix<T> want = product.c;
      Gemm<T>{'N', 'N', 1, a.view(), b.view(), 0, want.view()}.reference(want.view());
      EXPECT_TRUE(product.is_emulated()) << "depth " << depth;
      EXPECT_TRUE(same_values(product.c, want)) << "depth " << depth;
    }
  }
}

/// Multiplies constant lines whose sizes cover an octave. Each row is parallel to a column, so that
/// their product is as large as their norms allow. `turn` chooses its sign and part.
template <class T>
void expect_exact_on_parallel_lines(int lines, int depth, T turn) {
  const auto row = [&](int i) { return number<T>(lines + i, lines + i); };
  const auto column = [&](int j) { return turn * conjugate(row(j)); };
  const Product<T> product =
      multiply(Matrix<T>(lines, depth, [&](int i, int) { return row(i); }),
               Matrix<T>(depth, lines, [&](int, int j) { return column(j); }));
  const Matrix<T> want(lines, lines,
                       [&](int i, int j) { return row(i) * column(j) * number<T>(depth); });
  EXPECT_TRUE(product.is_emulated());
  EXPECT_TRUE(same_values(product.c, want));
}

TYPED_TEST(Emulated, SumsAtTheEndsOfTheModulisRangeAreExact) {
  using T = TypeParam;
  for (const T turn : {number<T>(1), number<T>(-1), number<T>(0, 1), number<T>(0, -1)}) {
    if (turn != T{0}) expect_exact_on_parallel_lines(256, 32, turn);
  }
}

// Equal elements have equal residues, so nothing cancels in the 32-bit sums either.
TYPED_TEST(Emulated, TheDeepestStepIsExactOnEqualIntegers) {
  expect_exact_on_parallel_lines(16, deepest_step, TypeParam{1});
}

// The halves cancel but for one term, which a rounding of either half would lose.
TYPED_TEST(Emulated, TheDeepestStepIsRoundedOnlyOnce) {
  using T = TypeParam;
  const T x = number<T>(std::floor(std::ldexp(0.7, Limits<T>::digits - 6)));
  const Matrix<T> a(1, deepest_step, [&](int, int) { return x; });
  Matrix<T> b(deepest_step, 1, [&](int k, int) { return k < deepest_step / 2 ? x : -x; });
  b(0, 0) += 1;
  const Product<T> product = multiply(a, b);
  EXPECT_TRUE(product.is_emulated());
  EXPECT_EQ(product.c(0, 0), x);
}

}  // namespace
}  // namespace tileblas::test
