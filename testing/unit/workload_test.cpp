// The benchmark's check must itself be able to fail.
#include "bench/workload.hpp"

#include <gtest/gtest.h>

#include "blas/stand_in.hpp"

namespace tileblas::bench {
namespace {

void compute(Workload& workload) {
  workload.reset_output();
  stand_in_for("a test", workload.call());
}

std::vector<Case> cases() {
  std::vector<Case> all;
  for (const Precision precision : {Precision::s, Precision::d, Precision::c, Precision::z}) {
    for (const Routine* routine : blas::routines) {
      const Operation operation = routine->operation;
      if (is_hermitian(operation) && !is_complex(precision)) continue;
      const bool is_symm = has_side(operation) && !is_triangular(operation);
      const Op op = is_symm                        ? Op::none
                    : operation == Operation::gemm ? Op::adjoint
                                                   : mirror_op(operation);
      const Kernel other{.op_a = op,
                         .side = Side::right,
                         .uplo = Uplo::lower,
                         .beta = is_triangular(operation) ? 0 : 0.5};
      for (const Kernel& kernel : {Kernel{}, other})
        all.push_back({precision, routine, kernel, {70, 90, 110}});
    }
  }
  return all;
}

TEST(Workload, AcceptsARightResultAndNoOther) {
  for (const Case& problem : cases()) {
    SCOPED_TRACE(problem.name());
    Workload workload(problem);
    compute(workload);
    EXPECT_TRUE(workload.output_is_right());
    with_element_type(problem.precision, [&](auto zero) {
      auto& element =
          *reinterpret_cast<decltype(zero)*>(workload.call().c.block(69, 69, 1, 1).data);
      element += scalar_as<decltype(zero)>(0.01);
      EXPECT_FALSE(workload.output_is_right());
      element = scalar_as<decltype(zero)>(std::nan(""));
      EXPECT_FALSE(workload.output_is_right());
    });
  }
}

TEST(Workload, RejectsTheAccuracyOfTf32) {
  Workload workload({.precision = Precision::s, .shape = {200, 200, 200}});
  compute(workload);
  auto* bits = reinterpret_cast<std::uint32_t*>(workload.call().c.data);
  for (int i = 0; i < 200 * 200; ++i) bits[i] &= ~0x1fffU;
  EXPECT_FALSE(workload.output_is_right());
}

}  // namespace
}  // namespace tileblas::bench
