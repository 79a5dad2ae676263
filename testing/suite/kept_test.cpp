// Products with a matrix that the program holds, so that it stays on the devices.
#include <gtest/gtest.h>

#include "testing/suite/by_name.hpp"

namespace tileblas::test {
namespace {

std::int64_t bytes_reused() {
  std::string report(tileblas_get_report(nullptr, 0), ' ');
  tileblas_get_report(report.data(), report.size());
  const std::string field = "\"bytes_reused\":";
  std::int64_t sum = 0;
  for (auto at = report.find(field); at != std::string::npos; at = report.find(field, at + 1))
    sum += std::stoll(report.substr(at + field.size(), 20));
  return sum;
}

template <class T>
class Kept : public ::testing::Test {};
using KeptTypes = ::testing::Types<float, double, std::complex<float>, std::complex<double>>;
TYPED_TEST_SUITE(Kept, KeptTypes);

TYPED_TEST(Kept, AThinProductIsRightAndItsMatrixTravelsOnce) {
  using T = TypeParam;
  Random random(1);
  for (const char* routine : {"gemm", "symm", is_real<T> ? "symm" : "hemm"}) {
    for (const Form& form : forms_of(routine, !is_real<T>)) {
      const bool is_on_right = form.has_side() ? form.side == 'R' : pick(random, 0, 1) == 1;
      const int few = pick(random, 1, 3), many = pick(random, 33, 50);
      Level3<T> problem(random, form, {is_on_right ? few : many, is_on_right ? many : few, 41},
                        pick(random, 0, 1) == 1);
      const std::vector<T>& held =
          (is_on_right && form.is_general() ? problem.b : problem.a).values();
      ASSERT_EQ(tileblas_hold(held.data(), held.size() * sizeof(T)), 0);
      const Dense<T> old_c = problem.c;
      for (const bool is_first : {true, false}) {
        problem.c = old_c;
        const std::int64_t before = bytes_reused();
        Arguments<T>::of(problem).call(cblas);
        EXPECT_TRUE(same(problem.c, problem.want)) << form.text();
        EXPECT_EQ(bytes_reused() == before, is_first) << form.text();
      }
      ASSERT_EQ(tileblas_unhold(held.data()), 0);
    }
  }
}

TEST(Holds, MustBeOfSomeMemoryAndEndOnlyOnce) {
  const char memory = 0;
  EXPECT_EQ(tileblas_hold(nullptr, 1), -1);
  EXPECT_EQ(tileblas_hold(&memory, SIZE_MAX), -1);
  for (int hold = 0; hold < 2; ++hold) EXPECT_EQ(tileblas_hold(&memory, 1), 0);
  for (const int status : {0, 0, -1}) EXPECT_EQ(tileblas_unhold(&memory), status);
}

}  // namespace
}  // namespace tileblas::test
