#include <gtest/gtest.h>

#include "testing/suite/by_name.hpp"
#include "testing/support/sparse_mapping.hpp"

namespace tileblas::test {
namespace {

template <class T>
::testing::AssertionResult is_exact(Level3<T> problem, Spelling spelling = fortran,
                                    std::string_view route = "offloaded") {
  Arguments<T>::of(problem).call(spelling, route);
  return same(problem.c, problem.want)
         << " in " << spelling.prefix << problem.form.text() << spelling.suffix << ' ' << problem.m
         << 'x' << problem.n << 'x' << problem.k;
}

template <class T>
class Level3Suite : public ::testing::Test {
 protected:
  Form any_form(const std::string& routine) {
    const std::vector<Form> forms = forms_of(routine, !is_real<T>);
    return forms[pick(random_, 0, static_cast<int>(forms.size()) - 1)];
  }
  Shape any_shape() { return {pick(random_, 1, 50), pick(random_, 1, 50), pick(random_, 1, 50)}; }

  Random random_{2027};
  const std::vector<std::string> routines_ = routines(!is_real<T>);
};

using Precisions = ::testing::Types<float, double, std::complex<float>, std::complex<double>>;
TYPED_TEST_SUITE(Level3Suite, Precisions);

TYPED_TEST(Level3Suite, EveryChoiceOfFlagsInBothLayouts) {
  for (const std::string& routine : this->routines_) {
    for (const Form& form : forms_of(routine, !is_real<TypeParam>)) {
      EXPECT_TRUE(is_exact<TypeParam>({this->random_, form, this->any_shape()}));
      EXPECT_TRUE(is_exact<TypeParam>({this->random_, form, this->any_shape(), true}, cblas));
    }
  }
}

TYPED_TEST(Level3Suite, ANanInBSpoilsOnlyWhatDependsOnItInTrmm) {
  for (const Form& form : forms_of("trmm", !is_real<TypeParam>)) {
    Level3<TypeParam> problem(this->random_, form, {30, 29, 1});
    constexpr int row = 20, col = 7;
    problem.c.view()(row, col) = not_a_number<TypeParam>();
    Arguments<TypeParam>::of(problem).call(fortran);
    const auto links = [&](int i, int j) {
      return form.trans_a == 'N' ? form.holds(i, j) : form.holds(j, i);
    };
    for (int j = 0; j < problem.n; ++j) {
      for (int i = 0; i < problem.m; ++i) {
        const bool depends =
            form.side == 'L' ? j == col && links(i, row) : i == row && links(col, j);
        const TypeParam found = problem.c.view()(i, j);
        ASSERT_TRUE(depends ? std::isnan(std::abs(found)) : found == problem.want.view()(i, j))
            << form.text() << " at " << i << ", " << j;
      }
    }
  }
}

// A GPU cuts such a triangle in two, and solves neighbouring right-hand sides together.
TYPED_TEST(Level3Suite, EveryTrsmOnOneLargeTileWithANanInOneRightHandSide) {
  tileblas_set("TILE", "300");
  tileblas_set("MEMORY", nullptr);
  for (const Form& form : forms_of("trsm", !is_real<TypeParam>)) {
    constexpr int order = 139, sides = 6, spoiled = 2;
    const bool is_left = form.side == 'L';
    Level3<TypeParam> problem(this->random_, form,
                              is_left ? Shape{order, sides} : Shape{sides, order});
    const auto unknown = [&](Dense<TypeParam>& x, int i) -> TypeParam& {
      return is_left ? x.view()(i, spoiled) : x.view()(spoiled, i);
    };
    unknown(problem.c, order / 3) = not_a_number<TypeParam>();
    Arguments<TypeParam>::of(problem).call(fortran);
    EXPECT_TRUE(std::isnan(std::abs(unknown(problem.c, order / 3)))) << form.text();
    for (int i = 0; i < order; ++i) unknown(problem.c, i) = unknown(problem.want, i);
    EXPECT_TRUE(same(problem.c, problem.want)) << form.text();
  }
  tileblas_set("TILE", std::getenv("TILEBLAS_TILE"));
  tileblas_set("MEMORY", std::getenv("TILEBLAS_MEMORY"));
}

TYPED_TEST(Level3Suite, EverySpelling) {
  for (const std::string& routine : this->routines_) {
    for (const Spelling spelling : spellings) {
      EXPECT_TRUE(
          is_exact<TypeParam>({this->random_, this->any_form(routine), {19, 18, 5}}, spelling));
    }
  }
}

TYPED_TEST(Level3Suite, SizesAroundMultiplesOfTheTile) {
  for (const std::string& routine : this->routines_) {
    for (const Shape shape : {Shape{1, 1, 1}, {15, 33, 16}, {32, 17, 31}, {49, 48, 1}}) {
      EXPECT_TRUE(is_exact<TypeParam>({this->random_, this->any_form(routine), shape}));
    }
  }
}

TYPED_TEST(Level3Suite, BetaZeroReadsNeitherCNorTheLastCallsBuffers) {
  for (const std::string& routine : this->routines_) {
    Level3<TypeParam> poison(this->random_, {}, {40, 40, 40});
    poison.a.view().fill(not_a_number<TypeParam>);
    Arguments<TypeParam>::of(poison).call(fortran);
    EXPECT_TRUE(
        is_exact<TypeParam>({this->random_, this->any_form(routine), {40, 40, 40}, false, 1, 0}));
  }
}

// With a large tile, the triangle's edge runs through several chunks.
TYPED_TEST(Level3Suite, TilesLargerThanAStagingBuffer) {
  const std::string update = is_real<TypeParam> ? "syrk" : "herk";
  for (const char uplo : {'U', 'L'}) {
    EXPECT_TRUE(is_exact<TypeParam>({this->random_, {update, 'L', uplo}, {0, 610, 2}}));
  }
  for (const char* routine : {"symm", "trmm", "trsm"}) {
    EXPECT_TRUE(is_exact<TypeParam>({this->random_, {routine, 'L', 'L'}, {610, 3}}));
  }
}

// No CPU BLAS here has the 64-bit names, so tileblas stands in for them.
TYPED_TEST(Level3Suite, CallsWithNoProductsOnlyScaleC) {
  for (const std::string& routine : this->routines_) {
    for (const TypeParam beta : {TypeParam{0}, TypeParam{2}}) {
      Level3<TypeParam> problem(this->random_, this->any_form(routine), {9, 8, 7}, false, 0, beta);
      problem.a.view().fill(not_a_number<TypeParam>);
      EXPECT_TRUE(is_exact(problem, {"", "_64"}, "empty"));
    }
  }
}

TYPED_TEST(Level3Suite, AnInvalidCallThatNoCpuBlasHasIsNamedAndChangesNothing) {
  for (const std::string& routine : this->routines_) {
    Level3<TypeParam> problem(this->random_, this->any_form(routine), {9, 8, 7});
    const Dense<TypeParam> before = problem.c;
    auto arguments = Arguments<TypeParam>::of(problem);
    arguments.ldc = 7;
    ::testing::internal::CaptureStderr();
    arguments.call({"", "_64"}, "invalid");
    EXPECT_NE(::testing::internal::GetCapturedStderr().find(routine + "_64, a size"),
              std::string::npos);
    EXPECT_TRUE(same(problem.c, before));
  }
}

// As in a blocked Cholesky or LU factorisation.
TYPED_TEST(Level3Suite, ATriangleAndItsRightHandSidesInOneArray) {
  Level3<TypeParam> problem(this->random_, {"trsm", 'R', 'L', 'C'}, {35, 20});
  Dense<TypeParam> panel(this->random_, 55, 20);
  for (int j = 0; j < 20; ++j) {
    std::copy_n(&problem.a.view()(0, j), 20, &panel.view()(0, j));
    std::copy_n(&problem.c.view()(0, j), 35, &panel.view()(20, j));
  }
  Dense<TypeParam> want = panel;
  for (int j = 0; j < 20; ++j) std::copy_n(&problem.want.view()(0, j), 35, &want.view()(20, j));

  auto arguments = Arguments<TypeParam>::of(problem);
  arguments.a = panel.view().data;
  arguments.c = arguments.a + 20;
  arguments.lda = arguments.ldc = 55;
  arguments.call(fortran);
  EXPECT_TRUE(same(panel, want));
}

TYPED_TEST(Level3Suite, LeadingDimensionsPastThirtyTwoBits) {
  constexpr std::int64_t ld = (std::int64_t{1} << 32) + 1;
  const SparseMapping<TypeParam> mapping(2 * ld + 3);
  for (const std::string& routine : this->routines_) {
    Level3<TypeParam> problem(this->random_, this->any_form(routine), {3, 3, 3});
    auto arguments = Arguments<TypeParam>::of(problem);
    arguments.c = mapping.data();
    arguments.ldc = ld;
    for (int j = 0; j < 3; ++j) std::copy_n(&problem.c.view()(0, j), 3, arguments.c + j * ld);
    arguments.call(wide_cblas);
    for (int j = 0; j < 3; ++j) std::copy_n(arguments.c + j * ld, 3, &problem.c.view()(0, j));
    EXPECT_TRUE(same(problem.c, problem.want)) << routine;
  }
}

// Multiplying by the identity keeps the last bit of every element, unless the device cuts corners.
TYPED_TEST(Level3Suite, EveryBitOfTheMantissaSurvives) {
  constexpr int n = 256;
  const double epsilon = std::numeric_limits<RealOf<TypeParam>>::epsilon();
  const auto just_above_one = [&] {
    return number<TypeParam>(1 + epsilon * pick(this->random_, 1, 999));
  };
  Dense<TypeParam> values(this->random_, n, n);
  values.view().fill(just_above_one);
  Dense<TypeParam> identity = values;
  identity.view().fill([] { return TypeParam{0}; });
  for (int i = 0; i < n; ++i) identity.view()(i, i) = 1;

  for (const char* routine : {"symm", "trmm", "trsm", "syr2k"}) {
    const Form form{routine};
    Dense<TypeParam> b = values, c = values, want = values;
    for (int i = 0; i < n && form.is_rank_2k(); ++i) {  // C = B + B', above the diagonal.
      std::fill_n(&b.view()(i, i), n - i, 0);
      want.view()(i, i) = 0;
    }
    Arguments<TypeParam>{form,          false,         n, n, n, 1, 0, identity.view().data,
                         b.view().data, c.view().data, n, n, n}
        .call(fortran);
    EXPECT_TRUE(same(c, want)) << routine;
  }
}

}  // namespace
}  // namespace tileblas::test
