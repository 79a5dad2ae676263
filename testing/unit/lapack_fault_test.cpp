#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "testing/support/test_engine.hpp"
#include "testing/support/wide_matrix.hpp"

namespace tileblas::test {
namespace {

constexpr int order = 11;

/// The operands of GETRF, GESV, POTRF or GETRI.
class System {
 public:
  System(const lapack::Routine& routine, Random& random)
      : routine_(&routine),
        a_(is(lapack::potrf) ? random_triangle<double>(random, order, 'U')
                             : random_matrix<double>(random, order, order)),
        b_(random_matrix<double>(random, order, 3)) {
    // GETRI takes these as they are, and any others must replace them.
    for (int i = 1; i <= order; ++i) pivots_.push_back(pick(random, i, order));
  }

  /// Checks that the result is right if it is done, and else that the call can be made afresh.
  Outcome run(TestEngine& engine) {
    System after = *this;
    const Outcome outcome = engine.run(after.call());
    if (outcome == Outcome::done) {
      check(after);
    } else {
      EXPECT_TRUE(same(after.a_, a_));
      EXPECT_TRUE(same(after.b_, b_));
      EXPECT_EQ(after.pivots_, pivots_);
    }
    return outcome;
  }

 private:
  bool is(const lapack::Routine& routine) const { return routine_ == &routine; }

  lapack::Call call() {
    return {.routine = routine_,
            .a = matrix_of(a_),
            .b = matrix_of(b_).block(0, 0, order, is(lapack::gesv) ? b_.view().cols : 0),
            .pivots = {pivots_.data()},
            .info = {&info_}};
  }

  void check(System& after) {
    const Wide a = a_.view();
    const Wide result = after.a_.view();
    EXPECT_EQ(after.info_, 0);
    EXPECT_TRUE(std::ranges::equal(after.a_.values(), a_.values(), [](double x, double y) {
      return std::isnan(x) == std::isnan(y);
    })) << "a NaN was written, or what is not the routine's was";
    if (is(lapack::potrf)) {
      const Wide whole = a.hermitian('U');
      EXPECT_TRUE(close<double>(result.from_cholesky('U'), whole, whole.norm()));
    } else if (is(lapack::getri)) {
      const Wide whole = a.from_lu(pivots_);
      EXPECT_TRUE(
          close<double>(result * whole, Wide::identity(order), result.norm() * whole.norm()));
    } else {
      EXPECT_TRUE(close<double>(result.from_lu(after.pivots_), a, a.norm()));
    }
    if (is(lapack::gesv)) {
      const Wide x = after.b_.view();
      EXPECT_TRUE(close<double>(a * x, b_.view(), a.norm() * x.norm()));
    }
  }

  const lapack::Routine* routine_;
  Dense<double> a_;
  Dense<double> b_;
  std::vector<int> pivots_;
  int info_ = -1;
};

using SolverSweep = std::tuple<const lapack::Routine*, int, Fault, Math>;

class SolverFaultSweep : public ::testing::TestWithParam<SolverSweep> {};

// Fails the first device operation, then the second, and so on, until a call outlives its fault.
TEST_P(SolverFaultSweep, EveryResultIsRight) {
  const auto [routine, devices, fault, math] = GetParam();
  Random random(8);
  System system(*routine, random);
  int calls_saved = 0;
  for (Index failing = 1; !HasFailure(); failing += fault_stride) {
    SCOPED_TRACE(failing);
    Sabotage sabotage{.failing_operation = failing, .fault = fault};
    TestEngine engine(sabotage, devices, devices < 3 ? 3 : 2);
    engine.tuning.math = math;
    Messages messages;
    const Outcome outcome = system.run(engine);
    EXPECT_EQ(sabotage.misplaced_panels, 0);
    EXPECT_LE(sabotage.opened, devices) << "a device that failed was opened again";
    if (!sabotage.has_struck()) {
      EXPECT_EQ(outcome, Outcome::done);
      for (const DeviceStats& device : engine.stats()) EXPECT_GT(device.tasks, 0);
      EXPECT_EQ(engine.stats().at(0).emulated_flops > 0, math == Math::forced);
      break;
    }
    EXPECT_TRUE(outcome == Outcome::done || devices == 1);
    EXPECT_EQ(sabotage.lost, fault == Fault::fatal ? 1 : 0);
    EXPECT_THAT(messages.text(), ::testing::HasSubstr("sabotage"));
    EXPECT_EQ(messages.lines(), 1);
    calls_saved += outcome == Outcome::done ? 1 : 0;
  }
  EXPECT_GT(calls_saved, 0);
}

std::string name_of_sweep(const ::testing::TestParamInfo<SolverSweep>& sweep) {
  const auto [routine, devices, fault, math] = sweep.param;
  return concat(routine->name, "OneOf", devices, fault == Fault::fatal ? "IsLost" : "Recovers");
}

INSTANTIATE_TEST_SUITE_P(Engine, SolverFaultSweep,
                         ::testing::Combine(::testing::Values(&lapack::getrf, &lapack::gesv,
                                                              &lapack::potrf, &lapack::getri),
                                            ::testing::Values(1, 2),
                                            ::testing::Values(Fault::recoverable, Fault::fatal),
                                            ::testing::Values(Math::native)),
                         name_of_sweep);

// What is left of the chain is then dealt round the other two.
INSTANTIATE_TEST_SUITE_P(SharedAgain, SolverFaultSweep,
                         ::testing::Values(SolverSweep{&lapack::getrf, 3, Fault::fatal,
                                                       Math::native}),
                         name_of_sweep);

INSTANTIATE_TEST_SUITE_P(
    Emulated, SolverFaultSweep,
    ::testing::Values(SolverSweep{&lapack::gesv, 2, Fault::fatal, Math::forced},
                      SolverSweep{&lapack::potrf, 3, Fault::fatal, Math::forced}),
    name_of_sweep);

}  // namespace
}  // namespace tileblas::test
