#include <gtest/gtest.h>

#include <cerrno>
#include <cfenv>
#include <climits>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "testing/suite/public_blas.hpp"
#include "testing/support/sparse_mapping.hpp"

namespace tileblas::test {
namespace {

enum class Abi { fortran, col_major, row_major };

/// A product on matrices of its own.
template <class T>
struct Trial {
  Trial(Random& random, Shape shape, Abi through = Abi::col_major, char trans_a = 'N',
        char trans_b = 'N')
      : abi(through),
        a(operand(random, trans_a, shape.m, shape.k)),
        b(operand(random, trans_b, shape.k, shape.n)),
        c(operand(random, 'N', shape.m, shape.n)),
        gemm{trans_a, trans_b, number<T>(2, -1), a.view(), b.view(), number<T>(-3, 2), c.view()} {}

  Dense<T> operand(Random& random, char trans, int rows, int cols) const {
    if (trans != 'N') std::swap(rows, cols);
    return {random, rows, cols, pick(random, 0, 3), abi == Abi::row_major};
  }

  ::testing::AssertionResult is_exact(std::string_view route = "offloaded") {
    Dense<T> want = c;
    gemm.reference(want.view());
    abi == Abi::fortran ? call_fortran(gemm, route) : call_cblas(gemm, route);
    return same(c, want);
  }

  Abi abi;
  Dense<T> a;
  Dense<T> b;
  Dense<T> c;
  Gemm<T> gemm;
};

template <class T>
class GemmSuite : public ::testing::Test {
 protected:
  Random random_{2026};
};

using Precisions = ::testing::Types<float, double, std::complex<float>, std::complex<double>>;
TYPED_TEST_SUITE(GemmSuite, Precisions);

TYPED_TEST(GemmSuite, EveryAbiAndTransposeWithRandomShapesAndScalars) {
  Random& random = this->random_;
  const auto scalar = [&](int least) {
    const int re = pick(random, least, 2);
    return number<TypeParam>(re, pick(random, 0, 1) * re);
  };
  for (const Abi abi : {Abi::fortran, Abi::col_major, Abi::row_major}) {
    for (int i = 0; i < 27; ++i) {
      const Shape shape{pick(random, 1, 70), pick(random, 1, 70), pick(random, 1, 70)};
      Trial<TypeParam> trial(random, shape, abi, "NTC"[i % 3], "NTC"[i / 3 % 3]);
      trial.gemm.alpha = scalar(1);
      trial.gemm.beta = scalar(-1);
      ASSERT_TRUE(trial.is_exact()) << "ABI " << static_cast<int>(abi) << ", trial " << i;
    }
  }
}

TYPED_TEST(GemmSuite, SizesAroundMultiplesOfTheTile) {
  for (const int m : {1, 15, 32, 33}) {
    for (const int n : {1, 16, 17, 31}) {
      for (const int k : {1, 15, 16, 49}) {
        ASSERT_TRUE(Trial<TypeParam>(this->random_, {m, n, k}).is_exact())
            << m << 'x' << n << 'x' << k;
      }
    }
  }
}

// With a large tile, each operand in turn travels in several chunks.
TYPED_TEST(GemmSuite, TilesLargerThanAStagingBuffer) {
  EXPECT_TRUE(Trial<TypeParam>(this->random_, {601, 523, 2}).is_exact());
  EXPECT_TRUE(Trial<TypeParam>(this->random_, {601, 2, 523}).is_exact());
  EXPECT_TRUE(Trial<TypeParam>(this->random_, {2, 601, 523}, Abi::fortran, 'T', 'C').is_exact());
}

TYPED_TEST(GemmSuite, BetaZeroReadsNeitherCNorTheLastCallsBuffers) {
  Trial<TypeParam> poison(this->random_, {40, 40, 40});
  poison.gemm.a.fill(not_a_number<TypeParam>);
  call_cblas(poison.gemm);
  EXPECT_TRUE(std::isnan(std::real(poison.gemm.c(39, 39))));

  Trial<TypeParam> trial(this->random_, {40, 40, 40});
  trial.gemm.beta = 0;
  trial.gemm.c.fill(not_a_number<TypeParam>);
  EXPECT_TRUE(trial.is_exact());
}

TYPED_TEST(GemmSuite, InputsChangedBetweenCallsAreReadAgain) {
  Trial<TypeParam> trial(this->random_, {40, 40, 40});
  ASSERT_TRUE(trial.is_exact());
  trial.gemm.a.fill([&] { return small_integer<TypeParam>(this->random_); });
  EXPECT_TRUE(trial.is_exact());
}

TYPED_TEST(GemmSuite, CallsWithNoProductsOnlyScaleC) {
  Trial<TypeParam> no_alpha(this->random_, {150, 150, 150});
  no_alpha.gemm.alpha = 0;
  no_alpha.gemm.a.fill(not_a_number<TypeParam>);
  EXPECT_TRUE(no_alpha.is_exact("empty"));
  for (const Shape shape : {Shape{0, 5, 5}, Shape{5, 0, 5}, Shape{5, 5, 0}}) {
    EXPECT_TRUE(Trial<TypeParam>(this->random_, shape).is_exact("empty"));
  }
}

TYPED_TEST(GemmSuite, BlocksOfOneArrayAsInAnLuUpdate) {
  Dense<TypeParam> lu(this->random_, 70, 70);
  Dense<TypeParam> want = lu;
  const View<TypeParam> all = lu.view();
  const Gemm<TypeParam> update{'N',
                               'N',
                               -1,
                               all.block(20, 0, 50, 20),
                               all.block(0, 20, 20, 50),
                               1,
                               all.block(20, 20, 50, 50)};
  update.reference(want.view().block(20, 20, 50, 50));
  call_fortran(update);
  EXPECT_TRUE(same(lu, want));
}

TYPED_TEST(GemmSuite, AAndBMayBeOneArray) {
  Trial<TypeParam> trial(this->random_, {45, 45, 30}, Abi::row_major, 'N', 'C');
  trial.gemm.b = trial.gemm.a;
  EXPECT_TRUE(trial.is_exact());
}

TYPED_TEST(GemmSuite, AnOutputThatOverlapsAnInputStaysOnTheCpu) {
  Trial<TypeParam> trial(this->random_, {20, 20, 20});
  trial.gemm.b = trial.gemm.c;
  call_cblas(trial.gemm, "overlap");
}

// Three columns reach past 2^32 elements, and the pitch is past 2^31 bytes.
TYPED_TEST(GemmSuite, OffsetsPastThirtyTwoBits) {
  constexpr int ld = INT_MAX;
  const SparseMapping<TypeParam> mapping(std::size_t{ld} * 3 + 100);
  const View<TypeParam> all{mapping.data(), 100, 4, ld};
  all.fill([&] { return small_integer<TypeParam>(this->random_); });
  const Gemm<TypeParam> gemm{
      'N', 'T', 2, all.block(0, 0, 40, 4), all.block(40, 0, 4, 4), 3, all.block(50, 0, 40, 4)};

  Dense<TypeParam> want(this->random_, 40, 4);
  Dense<TypeParam> got = want;
  const auto copy_c_to = [&](Dense<TypeParam>& copy) {
    for (int j = 0; j < 4; ++j) std::copy_n(&gemm.c(0, j), 40, &copy.view()(0, j));
  };
  copy_c_to(want);
  gemm.reference(want.view());
  call_cblas(gemm);
  copy_c_to(got);
  EXPECT_TRUE(same(got, want));
}

TYPED_TEST(GemmSuite, ReadOnlyInputs) {
  const SparseMapping<TypeParam> mapping(1600);
  Trial<TypeParam> trial(this->random_, {40, 40, 40});
  trial.gemm.a = {mapping.data(), 40, 40, 40};
  trial.gemm.a.fill([&] { return small_integer<TypeParam>(this->random_); });
  mapping.protect(PROT_READ);
  EXPECT_TRUE(trial.is_exact());
}

// Multiplying by the identity keeps the last bit of every element, unless the device cuts corners.
TYPED_TEST(GemmSuite, EveryBitOfTheMantissaSurvives) {
  constexpr int n = 256;
  Trial<TypeParam> trial(this->random_, {n, n, n});
  const double epsilon = std::numeric_limits<RealOf<TypeParam>>::epsilon();
  const auto just_above_one = [&] { return 1 + epsilon * pick(this->random_, 1, 999); };
  trial.gemm.a.fill([&] { return number<TypeParam>(just_above_one(), -just_above_one()); });
  trial.gemm.b.fill([] { return TypeParam{0}; });
  for (int i = 0; i < n; ++i) trial.gemm.b(i, i) = 1;
  trial.gemm.alpha = 1;
  trial.gemm.beta = 0;
  EXPECT_TRUE(trial.is_exact());
}

TEST(Gemm, AnInfinityInCSurvivesBetaOne) {
  Random random(1);
  Trial<std::complex<double>> trial(random, {20, 20, 20});
  trial.gemm.beta = 1;
  trial.gemm.c(3, 3) = {HUGE_VAL, 1};
  call_cblas(trial.gemm);
  EXPECT_EQ(trial.gemm.c(3, 3).real(), HUGE_VAL);
  EXPECT_TRUE(std::isfinite(trial.gemm.c(3, 3).imag()));
}

// An emulation in fixed point would lose the small elements of a row beside its large ones.
TEST(Gemm, EachElementIsAccurateWhenExponentsVaryWidely) {
  constexpr int n = 256;
  Random random(4);
  for (const int spread : {0, 10, 40, 300}) {
    Trial<double> trial(random, {n, n, n});
    Gemm<double>& gemm = trial.gemm;
    const auto value = [&](int exponent) {
      return std::ldexp(1.0 / pick(random, 1, 999), exponent);
    };
    for (int l = 0; l < n; ++l) {
      const int exponent = pick(random, -spread, spread);
      for (int i = 0; i < n; ++i) gemm.a(i, l) = value(exponent), gemm.b(l, i) = value(-exponent);
    }
    gemm.alpha = 1;
    gemm.beta = 0;
    call_cblas(gemm);
    for (int i = 0; i < n; ++i) {
      const int j = pick(random, 0, n - 1);
      long double sum = 0;
      for (int l = 0; l < n; ++l) sum += static_cast<long double>(gemm.a(i, l)) * gemm.b(l, j);
      ASSERT_NEAR(gemm.c(i, j) / static_cast<double>(sum), 1, n * 0x1p-53) << spread;
    }
  }
}

TEST(Gemm, RoundingRepeatsBitForBit) {
  if (std::string_view(std::getenv("TILEBLAS_DEVICES")).ends_with("0,host")) {
    GTEST_SKIP() << "a GPU and the CPU round differently, and steal each other's tiles";
  }
  Random random(2);
  Trial<double> trial(random, {100, 90, 200});
  trial.gemm.a.fill([&] { return 1.0 / pick(random, 1, 999); });
  trial.gemm.beta = 0;
  call_cblas(trial.gemm);
  const Dense<double> first = trial.c;
  for (int run = 0; run < 5; ++run) {
    call_cblas(trial.gemm);
    ASSERT_TRUE(same(trial.c, first));
  }
}

TEST(Gemm, LeavesTheCallersErrnoAndFloatingPointFlagsAlone) {
  Random random(3);
  Trial<double> trial(random, {50, 50, 50});
  std::feclearexcept(FE_ALL_EXCEPT);
  errno = EDOM;
  call_cblas(trial.gemm);
  EXPECT_EQ(errno, EDOM);
  EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
}

TEST(Gemm, ManyThreadsAtOnce) {
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 6; ++seed) {
    threads.emplace_back([seed] {
      Random random(seed);
      for (int i = 0; i < 8; ++i) {
        EXPECT_TRUE(Trial<double>(random, {pick(random, 1, 60), 40, 35}).is_exact());
      }
    });
  }
}

}  // namespace
}  // namespace tileblas::test
