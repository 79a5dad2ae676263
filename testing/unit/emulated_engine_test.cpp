#include <gtest/gtest.h>

#include "runtime/emulation/sample.hpp"
#include "runtime/schedule/emulation_choice.hpp"
#include "testing/support/test_engine.hpp"
#include "testing/support/wide_matrix.hpp"

namespace tileblas::test {
namespace {

struct EmulatingEngine : TestEngine {
  EmulatingEngine(Sabotage& sabotage, int devices, Index edge, std::optional<MemoryCap> cap = {})
      : TestEngine(sabotage, devices, edge, cap) {
    tuning.math = Math::forced;
  }

  DeviceStats total() const {
    DeviceStats sum;
    for (const DeviceStats& device : stats()) sum.add(device);
    return sum;
  }
};

double normal_value(Random& random) { return std::normal_distribution<double>()(random); }

bool is_deep_if_forced(const TiledStage& stage, Index edge) {
  const std::optional<Tiling> tiling =
      choose_emulation(stage, {edge, stage.cut({edge})}, unlimited, {Math::forced, {}, true});
  return tiling && tiling->program->is_deep();
}

TEST(EmulatingEngine, PacksAndMovesEachStripOnceWhenAllFit) {
  Random random(1);
  for (const auto& [routine, lines] : {std::pair{"gemm", 2 * 20}, {"syrk", 20}}) {
    Sabotage sabotage;
    EmulatingEngine engine(sabotage, 1, 4);
    Level3<double> problem(random, {routine}, {20, 20, 100});
    ASSERT_EQ(engine.run(call_of(problem)), Outcome::done);
    EXPECT_TRUE(same(problem.c, problem.want));
    EXPECT_EQ(engine.total().bytes_up, lines * 100 * 8);
    constexpr int in_the_trial = 2;
    EXPECT_EQ(sabotage.packs, lines / 4 * 2 + in_the_trial);
  }
}

TEST(EmulatingEngine, EveryFormWithASideHasDeepSteps) {
  Random random(1);
  Sabotage sabotage;
  EmulatingEngine engine(sabotage, 2, 3);
  for (const char* routine : {"symm", "hemm", "trmm", "trsm"}) {
    for (const Form& form : forms_of(routine, /*is_complex=*/true)) {
      SCOPED_TRACE(form.text());
      Level3<std::complex<double>> problem(random, form,
                                           form.side == 'L' ? Shape{17, 5} : Shape{5, 17});
      const Call call = call_of(problem);
      ASSERT_TRUE(is_deep_if_forced(call.stage(), 3));
      engine.reset_stats();
      ASSERT_EQ(engine.run(call), Outcome::done);
      EXPECT_TRUE(same(problem.c, problem.want));
      EXPECT_GT(engine.total().emulated_flops, call.flops() / 2);
    }
  }
}

TEST(EmulatingEngine, ADeepCholeskyUploadsItsMatrixOnceAndHasTheSameBitsOnFourDevices) {
  constexpr int n = 41;
  for (const Uplo uplo : {Uplo::lower, Uplo::upper}) {
    Random random(2);
    Dense<std::complex<double>> a = random_triangle<std::complex<double>>(random, n, letter(uplo));
    const auto factor = [&](int devices, Index cap) {
      Sabotage sabotage;
      EmulatingEngine engine(sabotage, devices, 2, MemoryCap{.bytes = cap});
      Dense<std::complex<double>> result = a;
      int info = -1;
      EXPECT_EQ(
          engine.run(lapack::Call{
              .routine = &lapack::potrf, .a = matrix_of(result), .uplo = uplo, .info = {&info}}),
          Outcome::done);
      EXPECT_EQ(info, 0);
      EXPECT_GT(engine.total().emulated_flops, 0);
      return std::pair(result, engine.total().bytes_up);
    };
    auto [first, bytes_up] = factor(1, 10 << 20);
    EXPECT_LE(bytes_up, n * (n + 2) / 2 * 16);
    const Wide whole = Wide(a.view()).hermitian(letter(uplo));
    EXPECT_TRUE(close<double>(Wide(first.view()).from_cholesky(letter(uplo)), whole, whole.norm()));
    EXPECT_TRUE(same(factor(4, 10 << 20).first, first));
    EXPECT_TRUE(same(factor(2, 400 << 10).first, first));
  }
}

TEST(EmulatingEngine, DeepInversesAgreeWithNativeOnes) {
  using Complex = std::complex<double>;
  constexpr int n = 41;
  std::vector<int> pivots(n, n);
  for (const auto* routine : {&lapack::trtri, &lapack::lauum, &lapack::getri}) {
    for (const Uplo uplo : {Uplo::lower, Uplo::upper}) {
      SCOPED_TRACE(concat(routine->name, letter(uplo)));
      Random random(2);
      Dense<Complex> a = random_matrix<Complex>(random, n, n);
      a.view().fill(
          [&] { return Complex(normal_value(random), normal_value(random)) / (1.0 * n); });
      for (int i = 0; i < n; ++i) a.view()(i, i) = 1.5;
      const auto invert = [&](Math math) {
        Sabotage sabotage;
        EmulatingEngine engine(sabotage, 2, 2);
        engine.tuning.math = math;
        Dense<Complex> result = a;
        int info = -1;
        const lapack::Call call{.routine = routine,
                                .a = matrix_of(result),
                                .uplo = uplo,
                                .pivots = {pivots.data()},
                                .info = {&info}};
        for (const Stage& stage : call.describe().stages())
          EXPECT_TRUE(is_deep_if_forced(std::get<TiledStage>(stage), 2));
        EXPECT_EQ(engine.run(call), Outcome::done);
        return Wide(result.view());
      };
      const Wide native = invert(Math::native);
      EXPECT_TRUE(close<double>(invert(Math::forced), native, native.norm()));
    }
  }
}

TEST(EmulatingEngine, OnlyTheStepsThatTheGuardRefusesRunNatively) {
  Random random(2);
  Sabotage sabotage;
  EmulatingEngine engine(sabotage, 1, 4);
  Level3<double> problem(random, {"gemm"}, {12, 8, 128});
  problem.a.view()(5, 70) = not_a_number<double>();
  for (int j = 0; j < 8; ++j) problem.want.view()(5, j) = not_a_number<double>();
  ASSERT_EQ(engine.run(call_of(problem)), Outcome::done);
  EXPECT_TRUE(same(problem.c, problem.want));
  // One strip of A, 4 x 64, meets both tiles of a row of C.
  EXPECT_EQ(engine.total().refused_flops, 2 * 4 * 8 * 64);
  EXPECT_EQ(engine.total().emulated_flops, 2 * 12 * 8 * 128 - 2 * 4 * 8 * 64);
}

/// Multiplies two matrices of such values, 32 x 1024 and 1024 x 32.
DeviceStats stats_of_product(EmulatingEngine& engine, const std::function<double(Random&)>& draw) {
  Random random(7);
  Dense<double> a(random, 32, 1024), b(random, 1024, 32), c(random, 32, 32);
  for (Dense<double>* x : {&a, &b}) x->view().fill([&] { return draw(random); });
  EXPECT_EQ(engine.run(call_of(Gemm<double>{'N', 'N', 1, a.view(), b.view(), 0, c.view()})),
            Outcome::done);
  return engine.total();
}
constexpr double product_flops = 2 * 32 * 32 * 1024;

double mostly_zero(Random& random) { return pick(random, 0, 4) == 0 ? normal_value(random) : 0; }
double widely_spread(Random& random) { return std::exp(4 * normal_value(random)); }

TEST(EmulatingEngine, OnlyUnevenDataNeedTheProductOfTheMagnitudes) {
  for (const auto& [draw, guards] : {std::pair{&normal_value, 0}, {&mostly_zero, 1}}) {
    Sabotage sabotage;
    EmulatingEngine engine(sabotage, 1, 64);
    EXPECT_EQ(stats_of_product(engine, draw).emulated_flops, product_flops);
    constexpr int in_the_trial = 1;
    EXPECT_EQ(sabotage.full_guards, guards + in_the_trial);
  }
}

DeviceSpec card_that_gains(double factor, Sabotage& sabotage) {
  DeviceSpec spec = faulty_host_device(sabotage);
  spec.label = "a card";
  spec.staging_threads = 1;  // A larger ring would hold all the uploads that are timed at once.
  spec.card = {{4e6, 4e6}, factor * 72e6, 1e15, 1e15};
  return spec;
}

TEST(EmulatingEngine, WithoutRoomAtARequestedEdgeAWeakCardWarnsOnceAndStillEmulates) {
  for (const auto& [cap, warnings] : {std::pair{Index{10} << 20, 0}, {Index{512} << 10, 1}}) {
    Messages messages;
    for (int call = 0; call < 2; ++call) {
      Sabotage sabotage;
      EmulatingEngine engine(sabotage, 1, 64, MemoryCap{.bytes = cap});
      engine.select({card_that_gains(20, sabotage)});
      engine.tuning.math = Math::automatic;
      EXPECT_EQ(stats_of_product(engine, normal_value).emulated_flops, product_flops);
      EXPECT_LE(engine.total().peak_bytes, cap);
    }
    EXPECT_EQ(messages.lines(), warnings);
    EXPECT_EQ(messages.text().find("last bits may differ") != std::string::npos, warnings > 0);
  }
}

TEST(EmulatingEngine, WhereNativeIsNearlyAsFastARefusedSampleSparesThePacking) {
  for (const double gain : {1.3, 20.0}) {
    for (const auto& draw : {&normal_value, &mostly_zero, &widely_spread}) {
      Sabotage sabotage;
      EmulatingEngine engine(sabotage, 1, 64);
      engine.select({card_that_gains(gain, sabotage)});
      engine.tuning = {.math = Math::automatic};
      const DeviceStats stats = stats_of_product(engine, draw);
      EXPECT_EQ(draw == &widely_spread ? stats.refused_flops : stats.emulated_flops, product_flops);
      EXPECT_EQ(sabotage.packs == 0, draw == &widely_spread && gain < 2);
    }
  }
}

/// The counts of a product in many deep steps. One row of A in 32 has a few huge elements, which
/// the host's sample misses and the guard refuses.
DeviceStats stats_with_odd_rows(Sabotage& sabotage, bool bits_may_vary) {
  constexpr int n = 128, depth = 512;
  Random random(3);
  Level3<double> problem(random, {"gemm"}, {n, n, depth});
  for (int k = 7; k < depth; k += 16) {
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j)
        problem.want.view()(i, j) -=
            problem.alpha * problem.a.view()(i, k) * problem.b.view()(k, j);
    }
    for (int j = 0; j < n; ++j) problem.b.view()(k, j) = 0;
    for (int i = 5; i < n; i += 32) problem.a.view()(i, k) = 1e30;
  }
  EmulatingEngine engine(sabotage, 1, 64);
  DeviceSpec card = card_that_gains(1.3, sabotage);
  card.card.link_bytes = 1e7;  // Any host reaches that, so measuring it changes no tile.
  engine.select({card});
  engine.tuning = {.memory = MemoryCap{.bytes = 600 << 10},
                   .math = Math::automatic,
                   .bits_may_vary = bits_may_vary};
  EXPECT_EQ(engine.run(call_of(problem)), Outcome::done);
  EXPECT_TRUE(same(problem.c, problem.want));
  return engine.total();
}

TEST(EmulatingEngine, StopsGuardingACallThatIsRefusedThroughoutUnlessTheBitsMustRepeat) {
  Sabotage repeating, varying;
  for (const DeviceStats& stats : {stats_with_odd_rows(repeating, /*bits_may_vary=*/false),
                                   stats_with_odd_rows(varying, /*bits_may_vary=*/true)})
    EXPECT_EQ(stats.refused_flops, 2 * 128 * 128 * 512);
  EXPECT_LT(varying.full_guards, repeating.full_guards * 7 / 8);
  EXPECT_LT(varying.packs, repeating.packs * 7 / 8);
}

TEST(EmulationPlan, AcceptedStepsRepayRefusedOnes) {
  const emulation::Plan plan{.affordable_refusals = 10};
  EXPECT_TRUE(plan.is_still_worth_trying(/*accepted=*/0, /*refused=*/10));
  EXPECT_FALSE(plan.is_still_worth_trying(/*accepted=*/0, /*refused=*/11));
  EXPECT_TRUE(plan.is_still_worth_trying(/*accepted=*/100, /*refused=*/200));
  EXPECT_FALSE(plan.is_still_worth_trying(/*accepted=*/100, /*refused=*/900));
}

bool sample_refuses(const std::function<double(Random&)>& draw) {
  constexpr int edge = 16, depth = 8192;
  Random random(1);
  Dense<double> a(random, edge, depth), b(random, depth, edge), c(random, edge, edge);
  for (Dense<double>* x : {&a, &b}) x->view().fill([&] { return draw(random); });
  const Call call = call_of(Gemm<double>{'N', 'N', 1, a.view(), b.view(), 0, c.view()});
  return emulation::sample_is_refused(*call.stage().cut({edge, depth}));
}

TEST(Sample, RefusesUnevenDataButNotSparseOnesThatTheGuardAccepts) {
  const auto spread = [](double by) {
    return [=](Random& random) { return std::exp(by * normal_value(random)); };
  };
  const auto sparse = [](int percent, double (*draw)(Random&)) {
    return [=](Random& random) { return pick(random, 1, 100) <= percent ? draw(random) : 0; };
  };
  EXPECT_FALSE(sample_refuses(spread(1)));
  EXPECT_TRUE(sample_refuses(spread(4)));
  for (const int percent : {4, 5, 6, 15})
    EXPECT_FALSE(sample_refuses(sparse(percent, normal_value))) << percent;
  EXPECT_FALSE(sample_refuses(sparse(1, small_integer<double>)));
}

/// It is too small for all the strips of `stats_of_product`.
constexpr MemoryCap tight_cap{.bytes = 1200 << 10};

TEST(EmulatingEngine, OnASlowHostASmallGainUnderACapIsGivenUpUnlessTheBitsMustRepeat) {
  for (const auto& [gain, cap, bits_may_vary, emulates] : {std::tuple{1.1, tight_cap, true, false},
                                                           {1.1, MemoryCap{}, true, true},
                                                           {1.1, tight_cap, false, true},
                                                           {20.0, tight_cap, true, true}}) {
    Sabotage sabotage{.upload_delay = std::chrono::milliseconds(100)};
    EmulatingEngine engine(sabotage, 1, 64);
    engine.select({card_that_gains(gain, sabotage)});
    engine.tuning = {.memory = cap, .math = Math::automatic, .bits_may_vary = bits_may_vary};
    EXPECT_EQ(stats_of_product(engine, normal_value).emulated_flops, emulates ? product_flops : 0);
  }
}

TEST(EmulatingEngine, OnASlowHostSeveralCardsGiveUpASmallGain) {
  for (const int cards : {1, 2}) {
    Sabotage sabotage{.upload_delay = std::chrono::milliseconds(20)};
    EmulatingEngine engine(sabotage, 1, 64);
    DeviceSpec card = card_that_gains(1.1, sabotage);
    card.card = {{2e8, 2e8}, 1.15 * 36e8, 1e15, 1e15};  // Faster, so that a short delay matters.
    std::vector<DeviceSpec> specs(cards, card);
    specs.back().label = "the last card";
    engine.select(specs);
    engine.tuning = {.math = Math::automatic, .bits_may_vary = true};
    Random random(7);
    Level3<double> problem(random, {"gemm"}, {528, 16, 2560});
    EXPECT_EQ(engine.run(call_of(problem)), Outcome::done);
    EXPECT_EQ(engine.total().emulated_flops > 0, cards == 1);
  }
}

TEST(EmulatingEngine, ASlowFirstUploadDoesNotMakeAHostSlow) {
  Sabotage sabotage{.upload_delay = std::chrono::seconds(1), .delayed_uploads = 1};
  EmulatingEngine engine(sabotage, 1, 64);
  engine.select({card_that_gains(1.1, sabotage)});
  engine.tuning = {.memory = tight_cap, .math = Math::automatic, .bits_may_vary = true};
  EXPECT_EQ(stats_of_product(engine, normal_value).emulated_flops, product_flops);
}

TEST(EmulatingEngine, TheBitsDependOnNeitherTheDevicesNorTheCap) {
  Random random(4);
  Dense<double> a(random, 30, 200);
  a.view().fill([&] { return 1.0 / pick(random, 1, 999); });
  a.view()(3, 3) = 1e30;  // So that some steps are refused.
  const auto product = [&](int devices, Index cap) {
    Sabotage sabotage;
    EmulatingEngine engine(sabotage, devices, 4, MemoryCap{.bytes = cap});
    Random same_every_time(5);
    Dense<double> c(same_every_time, 30, 30);
    const Gemm<double> gemm{'N', 'T', 0.3, a.view(), a.view(), 0.7, c.view()};
    EXPECT_EQ(engine.run(call_of(gemm)), Outcome::done);
    EXPECT_GT(engine.total().emulated_flops, 0);
    EXPECT_GT(engine.total().refused_flops, 0);
    EXPECT_LE(engine.total().peak_bytes, cap);
    return c;
  };
  const Dense<double> first = product(1, 10 << 20);
  for (const int devices : {1, 2, 5}) {
    for (const Index cap : {100 << 10, 200 << 10, 10 << 20})
      EXPECT_TRUE(same(product(devices, cap), first));
  }
}

TEST(EmulatingEngine, AFewDeepStepsAreSharedByAllTheDevices) {
  Random random(3);
  Sabotage sabotage;
  EmulatingEngine engine(sabotage, 4, 32);
  Level3<double> problem(random, {"gemm"}, {128, 128, 128});
  ASSERT_EQ(engine.run(call_of(problem)), Outcome::done);
  // Each fetches for its own share at once. One that starts late may then have it all stolen.
  for (const DeviceStats& device : engine.stats()) EXPECT_GT(device.misses, 0);
  EXPECT_GE(engine.total().emulated_flops, 2 * 128 * 128 * 128);
  EXPECT_TRUE(same(problem.c, problem.want));
}

TEST(EmulatingEngine, MakesDoWithTheMemoryThatItGets) {
  Random random(6);
  Sabotage sabotage{.allocatable_bytes = 300 << 10};
  EmulatingEngine engine(sabotage, 1, 4);
  Level3<double> problem(random, {"gemm"}, {40, 40, 128});
  ASSERT_EQ(engine.run(call_of(problem)), Outcome::done);
  EXPECT_TRUE(same(problem.c, problem.want));
  EXPECT_EQ(engine.total().emulated_flops, 2 * 40 * 40 * 128);
  EXPECT_GT(engine.total().evictions, 0);
}

}  // namespace
}  // namespace tileblas::test
