// Traces of programs under `auto`, in virtual time. The times of their calls are rounded from those
// on 16 cores and an H200.
#include <gtest/gtest.h>

#include <deque>

#include "testing/support/calls.hpp"
#include "testing/support/virtual_program.hpp"

namespace tileblas::test {
namespace {

class RoutedProgram : public ::testing::Test {
 protected:
  const Description* product(Index m, Index n, Index k) {
    return &product_descriptions_.emplace_back(products_.emplace_back(shape_only(m, n, k)));
  }
  const Description* factorisation(const lapack::Routine& routine, Index n) {
    const bench::Case shape{.shape = {n, n}, .lapack_routine = &routine};
    return &solver_descriptions_.emplace_back(solvers_.emplace_back(shape.lapack_call()));
  }

  /// A product on a CPU and a link of those rates.
  TracedCall product(Index m, Index n, Index k, double core_flops, double link_bytes) {
    const Description* const call = product(m, n, k);
    const double on_one_core = call->flops() / core_flops;
    const double copying = 2.5e-4 + call->bytes() / link_bytes;
    return {call, on_one_core, 3e-5 + std::max(on_one_core / machine.cores, call->bytes() / 4e10),
            copying + call->flops() / machine.card[1], copying};
  }

  double seconds_alone(const CallTrace& trace, int threads = 1) const {
    return machine.run(trace, threads, Route::disabled).seconds;
  }
  double seconds_on_gpus(const CallTrace& trace, int threads = 1) const {
    return machine.run(trace, threads, Route::offloaded).seconds;
  }

  VirtualMachine machine;

 private:
  std::deque<Call> products_;
  std::deque<blas::CallDescription> product_descriptions_;
  std::deque<lapack::Call> solvers_;
  std::deque<lapack::CallDescription> solver_descriptions_;
};

TEST_F(RoutedProgram, NearestNeighboursAndKMeansKeepTheirCores) {
  machine.library_threads = 1;
  for (const auto& [k, on_cpu] : {std::pair{640, 2.4e-3}, {256, 1e-3}}) {
    const CallTrace trace(14000, {product(256, 256, k), on_cpu, on_cpu, 4.5e-4, 4.5e-4, 3e-4});
    ASSERT_GT(seconds_on_gpus(trace, 16), 2 * seconds_alone(trace, 16));
    EXPECT_LT(machine.run(trace, 16).seconds, 1.02 * seconds_alone(trace, 16));
  }
}

TEST_F(RoutedProgram, LargeCallsFromManyThreadsWaitForAFastCard) {
  const CallTrace trace(96, product(2000, 2000, 2000, 30e9, 40e9));
  EXPECT_EQ(machine.run(trace, 16).routes[Route::offloaded], 96);
}

TEST_F(RoutedProgram, LargeCallsFromManyThreadsUseBothASlowCardAndTheCpu) {
  machine.card = {20e12, 0.5e12};
  const CallTrace trace(400, product(4000, 4000, 4000, 30e9, 20e9));
  for (const int threads : {2, 4, 16}) {
    VirtualRun run = machine.run(trace, threads);
    EXPECT_GT(run.routes[Route::busy], 40) << threads;
    EXPECT_LT(run.seconds,
              0.8 * std::min(seconds_alone(trace, threads), seconds_on_gpus(trace, threads)))
        << threads;
  }
}

TEST_F(RoutedProgram, FactorisationsThatFailAtOnceTeachNothing) {
  machine.gpus_are_open = false;
  const Description* const call = factorisation(lapack::potrf, 7000);
  CallTrace trace(5, {.call = call, .on_all_cores = 1e-4, .on_gpus = 2e-3, .fails = true});
  trace.resize(45, {call, 3, 0.2, 0.013, 0.008});
  EXPECT_GE(machine.run(trace).routes[Route::offloaded], 36);
}

TEST_F(RoutedProgram, LikeProductsGoTheSameWay) {
  const CallTrace trace(40, {product(16000, 64, 16000), 1.1, 0.086, 0.05, 0.048, 2e-3});
  EXPECT_GE(machine.run(trace).routes[Route::offloaded], 36);
}

TEST_F(RoutedProgram, SmallCallsOfManySizesLoseNothing) {
  std::vector<TracedCall> sizes;
  for (Index n = 130; n <= 800; n += n / 6) sizes.push_back(product(n, n, n, 30e9, 10e9));
  Random random(1);
  CallTrace trace(4000);
  for (TracedCall& call : trace) call = sizes[pick(random, 0, static_cast<int>(sizes.size()) - 1)];
  ASSERT_GT(seconds_on_gpus(trace), 1.2 * seconds_alone(trace));
  EXPECT_LT(machine.run(trace).seconds, 1.02 * seconds_alone(trace));
}

TEST_F(RoutedProgram, CallsThatTheCardKeepsHandingBackStayOnTheCpu) {
  const CallTrace trace(400, {.call = factorisation(lapack::syevd, 1024),
                              .on_all_cores = 0.1,
                              .on_gpus = 0.02,
                              .copying = 1e-3,
                              .is_handed_back = true});
  EXPECT_LT(machine.run(trace).seconds, 1.02 * seconds_alone(trace));
}

struct TrueRates {
  const char* name;
  int cores;
  double card;
  double core_flops;
  double link_bytes;
};

class RoutedLoop : public RoutedProgram, public ::testing::WithParamInterface<TrueRates> {};

TEST_P(RoutedLoop, IsNeverMuchSlowerThanAloneAndEndsNearTheBetterSide) {
  const TrueRates& truth = GetParam();
  machine = {.cores = truth.cores, .card = {20e12, truth.card}};
  for (Index n = 192; n <= 16384; n += n / 2) {
    for (const Index k : {n, Index{32}, Index{128}}) {
      const TracedCall call = product(n, n, k, truth.core_flops, truth.link_bytes);
      if (is_smaller_than(call.call->shape(), least_automatic_size)) continue;
      SCOPED_TRACE(concat(n, " x ", n, " x ", k));
      const double best = std::min(call.on_all_cores, call.on_gpus);
      const CallTrace trace(std::clamp(static_cast<int>(10 / best), 200, 20000), call);
      const double seconds = machine.run(trace).seconds;
      const auto calls = static_cast<double>(trace.size());
      // It takes a few calls to learn that a guess is wrong.
      EXPECT_LT(seconds, 1.04 * calls * call.on_all_cores + 2 * call.on_gpus);
      EXPECT_LT(seconds, 1.5 * calls * best + 3 * call.on_all_cores);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, RoutedLoop,
                         ::testing::Values(TrueRates{"AFastCard", 16, 60e12, 30e9, 35e9},
                                           TrueRates{"ASlowLink", 16, 60e12, 70e9, 10e9},
                                           TrueRates{"ReferenceBlas", 16, 60e12, 0.2e9, 35e9},
                                           TrueRates{"TwoCores", 2, 60e12, 50e9, 9e9},
                                           TrueRates{"AGamingCard", 16, 0.3e12, 40e9, 12e9},
                                           TrueRates{"ASharedCard", 16, 60e12, 30e9, 4e9}),
                         [](const auto& truth) { return truth.param.name; });

}  // namespace
}  // namespace tileblas::test
