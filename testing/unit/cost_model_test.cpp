// The model's decisions, call by call. No clock is involved.
#include "frontend/routing/cost_model.hpp"

#include <gtest/gtest.h>

#include "testing/support/calls.hpp"

namespace tileblas::test {
namespace {

constexpr Objection to_devices;

constexpr std::array<double, 2> fast_card{60e12, 33e12};
constexpr std::array<double, 2> gaming_card{20e12, 0.3e12};

Call square(Index n, Precision precision = Precision::d) {
  return bench::Case{.precision = precision, .shape = {n, n, n}}.call();
}

/// A model, and one thread that makes calls in turn.
struct Routed {
  explicit Routed(std::array<double, 2> card = fast_card, int cores = 16)
      : model(cores, Rates::of_gpus(1, card, card, cores - cores / 8)) {}

  Advice begin(const auto& call, const void* thread = nullptr) {
    Advice advice = model.foresee(call.describe(), {thread, now, library_threads});
    model.choose(advice, gpus_are_open);
    return advice;
  }

  /// The call takes `delay` times as long as the first guess for its side.
  Objection run(const auto& call, double delay = 1) {
    Advice advice = begin(call);
    const double seconds =
        delay * (advice.objection ? advice.cpu_guess : advice.gpu_guess.seconds());
    now += seconds;
    model.leave_queue(advice, now);
    model.learn(advice, advice.objection.value_or(Route::offloaded), now, seconds);
    return advice.objection;
  }

  /// How many calls stay on the CPU before one is offloaded, up to `most`.
  int calls_before_an_offload(const auto& call, int most) {
    int calls = 0;
    while (calls < most && run(call) != to_devices) ++calls;
    return calls;
  }

  Predictions expected(const auto& call) {
    return model.foresee(call.describe(), {nullptr, now, library_threads}).expected;
  }

  CostModel model;
  double now = 0;
  int library_threads = 64;
  bool gpus_are_open = true;
};

Routed before_the_start(std::array<double, 2> card = fast_card, int cores = 16) {
  Routed routed(card, cores);
  routed.gpus_are_open = false;
  return routed;
}

TEST(CostModel, StartUpIsPaidOnceTheCallsSoFarWouldHaveRepaidIt) {
  Routed routed = before_the_start();
  const Call call = square(2048);
  const auto [cpu, gpus] = routed.expected(call);
  const auto waits = static_cast<int>(CostModel::startup_seconds / (cpu - gpus));
  EXPECT_GT(waits, 10);
  EXPECT_EQ(routed.calls_before_an_offload(call, 1000), waits);
  routed.gpus_are_open = true;
  EXPECT_EQ(routed.run(call), to_devices);
  routed.gpus_are_open = false;
  EXPECT_EQ(routed.run(call), Route::startup) << "the devices have closed again";
  EXPECT_EQ(before_the_start().run(square(8192)), to_devices);
}

TEST(CostModel, TheFirstThreadOfAParallelRegionDoesNotOffloadAShortCall) {
  Routed routed;
  routed.library_threads = 1;
  const Call call = shape_only(256, 256, 640);
  ASSERT_GT(routed.expected(call).cpu, 3 * routed.expected(call).gpus);
  EXPECT_EQ(routed.run(call), Route::trial);
  EXPECT_LT(routed.calls_before_an_offload(call, 100), 10) << "it has stayed the only thread";
}

TEST(CostModel, CallsTooFarApartToFindTheGpusOpenDoNotStartThem) {
  Routed routed = before_the_start();
  ASSERT_LT(routed.calls_before_an_offload(square(3000), 100), 100);
  for (int call = 0; call < 100; ++call) {
    routed.now += 30;
    ASSERT_EQ(routed.run(square(3000)), Route::startup);
  }
}

TEST(CostModel, ACallThatWithdrawsDoesNotShortenTheTimingOfAnother) {
  Routed routed;
  const char other = 0;
  Advice running = routed.begin(square(16384));
  routed.now = 0.19;
  Advice unsupported = routed.begin(square(16384), &other);
  routed.model.withdraw(unsupported);
  routed.model.leave_queue(running, 0.2);
  EXPECT_EQ(running.on_gpus, 0.2);
}

TEST(CostModel, CallsThatCannotGainNeverStartCuda) {
  Routed routed = before_the_start();
  EXPECT_EQ(routed.calls_before_an_offload(square(400), 300000), 300000);
  EXPECT_EQ(routed.run(square(400)), Route::small);
  EXPECT_EQ(routed.run(shape_only(30000, 30000, 8)), Route::thin);
}

// Such a solve reads each element once, which the CPU does faster than a link can carry it.
TEST(CostModel, ASolveForOneRightHandSideStaysOnTheCpu) {
  for (const lapack::Routine* solver : {&lapack::getrs, &lapack::potrs}) {
    for (const int cores : {1, 4, 16, 64}) {
      const auto solve = [&](Index n, Index columns) {
        return bench::Case{.shape = {n, columns}, .lapack_routine = solver}.lapack_call();
      };
      for (Index n = 128; n <= 131072; n *= 2) {
        SCOPED_TRACE(concat(solver->name, " of order ", n, " on ", cores, " cores"));
        EXPECT_NE(Routed(fast_card, cores).run(solve(n, 1)), to_devices);
        EXPECT_EQ(before_the_start(fast_card, cores).calls_before_an_offload(solve(n, 1), 200),
                  200);
      }
      EXPECT_EQ(Routed(fast_card, cores).run(solve(16384, 4096)), to_devices);
    }
  }
}

TEST(CostModel, OnlyLargeDecompositionsGoToTheCardAndEmulationDoesNotCount) {
  const auto objection = [](Routed routed, const lapack::Routine& routine, Index n) {
    lapack::Call call = bench::Case{.shape = {n, n}, .lapack_routine = &routine}.lapack_call();
    call.vectors = {};
    return routed.run(call);
  };
  for (const auto* routine : {&lapack::syevd, &lapack::gesdd, &lapack::geqrf}) {
    EXPECT_EQ(objection(Routed(), *routine, 128), Route::small) << routine->name;
    EXPECT_EQ(objection(Routed(), *routine, 2048), to_devices) << routine->name;
  }
  Routed emulating;
  emulating.model.change_gpus(Rates::of_gpus(1, {20e12, 5e12}, gaming_card, 16));
  EXPECT_EQ(objection(emulating, lapack::gesdd, 4000), Route::slow_device);
}

TEST(CostModel, ACardWithWeakDoublePrecisionGetsOnlySinglePrecision) {
  EXPECT_EQ(before_the_start(gaming_card).run(square(30000)), Route::slow_device);
  EXPECT_EQ(before_the_start(gaming_card).run(square(30000, Precision::s)), to_devices);
  EXPECT_EQ(before_the_start(gaming_card, 2).run(square(30000)), to_devices);
}

TEST(CostModel, TheCpuHasOnlyTheCoresThatItsLibraryMayUse) {
  Routed routed;
  EXPECT_EQ(routed.run(square(384)), Route::small);
  routed.library_threads = 1;
  routed.now += 1;
  EXPECT_LT(routed.calls_before_an_offload(square(384), 100), 100);
}

TEST(CostModel, CopyingTakesCoresFromOtherThreads) {
  Routed routed;
  routed.library_threads = 1;
  const std::array<char, 15> threads{};
  for (const char& thread : threads) routed.begin(square(128), &thread);
  EXPECT_EQ(routed.begin(square(512)).objection, Route::small);
  routed.now += 1;
  EXPECT_LT(routed.calls_before_an_offload(square(512), 100), 100)
      << "they are gone, without a word";
}

TEST(CostModel, NoCallJoinsAQueueThatHangs) {
  Routed routed;
  const char other = 0;
  ASSERT_EQ(routed.begin(square(2048), &other).objection, to_devices);
  routed.now += 10;
  EXPECT_EQ(routed.run(square(2048)), Route::busy);
}

TEST(CostModel, NoSingleTimingChangesAPrediction) {
  for (const double delay : {1e-3, 1e6}) {
    for (const Call& call : {square(2048), shape_only(30000, 30000, 8)}) {
      for (int calls_before = 0; calls_before < 4; ++calls_before) {
        Routed routed;
        const Predictions first = routed.expected(call);
        for (int i = 0; i < calls_before; ++i) routed.run(call);
        routed.run(call, delay);
        EXPECT_NEAR(routed.expected(call).cpu / first.cpu, 1, 1e-6);
        EXPECT_NEAR(routed.expected(call).gpus / first.gpus, 1, 1e-6);
      }
    }
  }
}

TEST(CostModel, ASizeThatIsNewBorrowsFromTheNearest) {
  Routed routed = before_the_start();
  const auto slowness = [&](const Call& call) {
    return routed.expected(call).cpu / Routed().expected(call).cpu;
  };
  for (int call = 0; call < 2; ++call) routed.run(square(256), 200);
  EXPECT_NEAR(slowness(square(256)), 200, 1e-6);
  EXPECT_GT(slowness(square(512)), 20);
  EXPECT_LT(slowness(square(8192)), 3);
  EXPECT_EQ(slowness(square(256, Precision::s)), 1);
}

TEST(CostModel, AnOffloadJustAfterAnotherKindOfCallOnTheCpuMustGainMore) {
  for (const double pause : {0.0, 0.2}) {
    Routed routed;
    routed.run(square(256));
    routed.now += pause;
    EXPECT_EQ(routed.run(shape_only(8192, 8192, 256)) == to_devices, pause > 0);
    EXPECT_EQ(routed.run(square(4096)), to_devices);
  }
}

TEST(CostModel, GpusThatWereSlowAreTriedAgainInTheEnd) {
  Routed routed;
  const Call call = square(8192);
  for (int slow = 0; slow < 2; ++slow) ASSERT_EQ(routed.run(call, 100), to_devices);
  routed.gpus_are_open = false;
  const int waits = routed.calls_before_an_offload(call, 1000);
  EXPECT_GT(waits, 20);
  EXPECT_LT(waits, 200);
}

TEST(CostModel, AClearWinnerIsNeverPutToATrial) {
  Routed routed;
  for (int call = 0; call < 100000; ++call) ASSERT_EQ(routed.run(square(16384)), to_devices);
}

TEST(RuleOfThumb, WantsSizeAndArithmeticPerByte) {
  EXPECT_EQ(rule_of_thumb(shape_only(1023, 1024, 1024).describe()), Route::small);
  EXPECT_EQ(rule_of_thumb(shape_only(1024, 1024, 1024).describe()), to_devices);
  EXPECT_EQ(rule_of_thumb(shape_only(30000, 30000, 32).describe()), Route::thin);
  EXPECT_EQ(rule_of_thumb(shape_only(1, 100000, 100000).describe()), Route::thin);
  EXPECT_EQ(rule_of_thumb(shape_only(30000, 30000, 256).describe()), to_devices);
}

TEST(RuleOfThumb, CountsEachRoutinesOwnFlopsAndBytes) {
  const auto route = [](const Routine* routine, Index m, Index n, Index k) {
    return rule_of_thumb(bench::Case{.routine = routine, .shape = {m, n, k}}.call().describe());
  };
  EXPECT_EQ(route(&blas::syrk, 200, 200, 1000000), to_devices);
  EXPECT_EQ(route(&blas::syrk, 180, 180, 1000000), Route::thin);
  EXPECT_EQ(route(&blas::trsm, 30000, 1, 30000), Route::small);
  EXPECT_EQ(route(&blas::trsm, 30000, 64, 30000), Route::thin);
  EXPECT_EQ(route(&blas::trsm, 30000, 128, 30000), to_devices);
}

}  // namespace
}  // namespace tileblas::test
