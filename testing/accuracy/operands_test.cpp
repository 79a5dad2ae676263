// The ways in which a call may lay out, share and cut its operands.
#include "testing/accuracy/fixture.hpp"

namespace tileblas::test {
namespace {

TYPED_TEST(Emulated, EveryTransposeGivesTheSameAccurateResult) {
  using T = TypeParam;
  const auto a = uniform_matrix<T>(this->random, 17, 131);
  const auto b = uniform_matrix<T>(this->random, 131, 9);
  const Product<T> plain = multiply_and_check(a, b);
  for (const char op_a : {'N', 'T', 'C'}) {
    for (const char op_b : {'N', 'T', 'C'}) {
      const Product<T> product = multiply(a.op(op_a), b.op(op_b), op_a, op_b);
      EXPECT_TRUE(product.is_emulated()) << op_a << op_b;
      EXPECT_TRUE(same_values(product.c, plain.c)) << op_a << op_b;
    }
  }
}

/// Its rows differ in scale, and so do its columns, so the planes of one cannot serve the other.
template <class T>
Matrix<T> unevenly_scaled(Random& random, int rows, int cols) {
  const auto x = uniform_matrix<T>(random, rows, cols, 1, 2);
  return {rows, cols, [&](int i, int j) { return scaled(x(i, j), i % 3 - j % 2); }};
}

TYPED_TEST(Emulated, BMayBeA) {
  const auto a = unevenly_scaled<TypeParam>(this->random, 24, 24);
  for (const char op_a : {'N', 'T', 'C'}) {
    for (const char op_b : {'N', 'T', 'C'}) {
      SCOPED_TRACE(::testing::Message() << op_a << op_b);
      const auto product = multiply(a, a, op_a, op_b);
      EXPECT_TRUE(product.is_emulated());
      expect_accurate(a.op(op_a), a.op(op_b), product);
    }
  }
}

/// op(a) times its `mirror`: HERK for C, and SYRK for T. The other triangle is filled in here.
template <class T>
Product<T> rank_update(const Matrix<T>& a, bool is_plain, char mirror, CBLAS_UPLO uplo) {
  const int n = is_plain ? a.rows : a.cols;
  const CBLAS_TRANSPOSE trans = is_plain        ? CblasNoTrans
                                : mirror == 'C' ? CblasConjTrans
                                                : CblasTrans;
  return {n, n, [&](Matrix<T>& c) {
            const auto call = [&](auto routine, auto one, auto zero) {
              routine(CblasColMajor, uplo, trans, n, is_plain ? a.cols : a.rows, one,
                      a.values.data(), a.rows, zero, c.values.data(), n);
            };
            const auto syrk = for_type<T>(cblas_ssyrk, cblas_dsyrk, cblas_csyrk, cblas_zsyrk);
            const auto herk = for_type<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk);
            if (is_real<T> || mirror == 'C') {
              call(herk, RealOf<T>{1}, RealOf<T>{0});
            } else if constexpr (!is_real<T>) {
              const T one = 1;
              const T zero = 0;
              call(syrk, &one, &zero);
            }
            expect_route("offloaded");
            for (int j = 0; j < n; ++j) {
              for (int i = 0; i < n; ++i) {
                if (uplo == CblasUpper ? i > j : i < j) c(i, j) = c.view().op(mirror, i, j);
              }
            }
          }};
}

TYPED_TEST(Emulated, RankUpdatesMeetTheBound) {
  using T = TypeParam;
  const auto a = unevenly_scaled<T>(this->random, 12, 90);
  for (const char mirror : {'T', 'C'}) {
    for (const CBLAS_UPLO uplo : {CblasUpper, CblasLower}) {
      for (const bool is_plain : {true, false}) {
        SCOPED_TRACE(::testing::Message() << mirror << ", " << uplo << ", " << is_plain);
        const Product<T> product = rank_update(is_plain ? a : a.op(mirror), is_plain, mirror, uplo);
        EXPECT_TRUE(product.is_emulated());
        expect_accurate(a, a.op(mirror), product);
      }
    }
  }
}

TYPED_TEST(Emulated, TheDeepestStepMeetsTheBoundOnDataOfOneSign) {
  using T = TypeParam;
  const auto sizes = uniform_matrix<T>(this->random, 2, 2, 1, 2);
  auto a = uniform_matrix<T>(this->random, 2, deepest_step, 0, 1);
  auto b = uniform_matrix<T>(this->random, deepest_step, 2, 0, 1);
  for (int k = 0; k < deepest_step; ++k) {
    a(0, k) = sizes(0, 0);
    b(k, 0) = sizes(1, 1);
  }
  EXPECT_TRUE(multiply_and_check(a, b).is_emulated());
}

TYPED_TEST(Emulated, ARefusedStepLeavesTheOthersEmulated) {
  using T = TypeParam;
  ASSERT_EQ(tileblas_set("TILE", "16"), 0);
  const auto integer = [&](int, int) { return small_integer<T>(this->random); };
  Matrix<T> a(32, 768, integer);
  const Matrix<T> b(768, 32, integer);
  a(20, 300) = not_a_number<T>();
  // There are four tiles of three steps each, and two of those steps read the NaN.
  const Product<T> product = multiply(a, b);
  EXPECT_GT(product.refused_flops, 0);
  EXPECT_EQ(product.emulated_flops, 5 * product.refused_flops);
  EXPECT_TRUE(same_values(product.c, natively([&] { return multiply(a, b).c; })));
}

}  // namespace
}  // namespace tileblas::test
