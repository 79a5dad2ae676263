// Which calls are emulated, on cards whose rates are given.
#include "runtime/schedule/emulation_choice.hpp"

#include <gtest/gtest.h>

#include "bench/cards.hpp"
#include "runtime/schedule/blocks.hpp"
#include "testing/support/calls.hpp"

namespace tileblas::test {
namespace {

using bench::h100;
using bench::rtx_4090;

constexpr Index operator""_gib(unsigned long long count) { return static_cast<Index>(count) << 30; }

std::optional<Tiling> choice(const TiledStage& stage, const CardModel& card, Index budget = 60_gib,
                             std::optional<Index> edge = {}, Math math = Math::automatic) {
  return choose_emulation(stage, choose_tiling(stage, edge, budget).value(), budget,
                          {math, CardRates::of(card), edge.has_value()});
}

TiledStage blas_stage(Index m, Index n, Index k, const Routine& routine = blas::gemm,
                      Precision precision = Precision::d) {
  return bench::Case{.precision = precision, .routine = &routine, .shape = {m, n, k}}
      .call()
      .stage();
}

TiledStage lapack_stage(Index n, const lapack::Routine& routine) {
  lapack::Call call = bench::Case{.shape = {n, n, n}, .lapack_routine = &routine}.lapack_call();
  call.a = shape_only(n, n, n).c;
  return std::get<TiledStage>(call.describe().stages().front());
}

TEST(CardRates, AreThoseOfTheDataSheets) {
  const auto expect_near = [](double rate, double tera) {
    EXPECT_NEAR(rate / 1e12 / tera, 1, 0.1);
  };
  expect_near(CardRates::of(h100).flops[0], 67);
  expect_near(CardRates::of(h100).flops[1], 67);
  expect_near(CardRates::of(h100).integer_ops, 1979);
  expect_near(CardRates::of(rtx_4090).flops[0], 82.6);
  expect_near(CardRates::of(rtx_4090).flops[1], 1.29);
  expect_near(CardRates::of(rtx_4090).integer_ops, 661);
}

TEST(Arithmetic, AnH100EmulatesLargeProductsWithCachedPlanes) {
  for (const Precision precision : precisions) {
    for (const Routine* routine : blas::routines) {
      if (is_hermitian(routine->operation) && !is_complex(precision)) continue;
      const auto tiling = choice(blas_stage(32768, 32768, 32768, *routine, precision), h100);
      ASSERT_TRUE(tiling) << letter(precision) << routine->name;
      EXPECT_TRUE(tiling->program->is_deep());
      EXPECT_GE(tiling->depth, 4096);
    }
  }
}

TEST(Arithmetic, AnH100LeavesSmallAndSkinnyCallsAndLuNative) {
  EXPECT_FALSE(choice(blas_stage(8192, 8192, 8192), h100));
  EXPECT_FALSE(choice(blas_stage(4096, 4096, 4096, blas::gemm, Precision::c), h100));
  EXPECT_FALSE(choice(blas_stage(32768, 32768, 1024), h100));
  EXPECT_FALSE(choice(blas_stage(4096, 4096, 262144), h100));
  EXPECT_FALSE(choice(blas_stage(262144, 2048, 2048), h100));
  EXPECT_FALSE(choice(blas_stage(32768, 2048, 32768, blas::trsm), h100));
  EXPECT_FALSE(choice(lapack_stage(49152, lapack::getrf), h100));
  EXPECT_FALSE(choice(lapack_stage(16384, lapack::potrf), h100));
  EXPECT_TRUE(choice(lapack_stage(36864, lapack::potrf), h100));
  EXPECT_TRUE(choice(lapack_stage(49152, lapack::potrf), h100));
}

TEST(Arithmetic, OnlyAPlainProductThatFitsSuitsAnyHost) {
  const auto needs_a_fast_host = [](const Routine& routine, Index budget = 60_gib) {
    return choice(blas_stage(28672, 28672, 28672, routine), h100, budget).value().needs_a_fast_host;
  };
  EXPECT_FALSE(needs_a_fast_host(blas::gemm));
  EXPECT_FALSE(needs_a_fast_host(blas::syrk));
  EXPECT_TRUE(needs_a_fast_host(blas::gemm, 10_gib));
  for (const Routine* routine : {&blas::symm, &blas::trmm, &blas::trsm})
    EXPECT_TRUE(needs_a_fast_host(*routine)) << routine->name;
  EXPECT_TRUE(choice(lapack_stage(40000, lapack::potrf), h100).value().needs_a_fast_host);
}

// Four cores upload about 30 GB/s, and an emulated TRSM of order 32768 is then the slower one.
TEST(Arithmetic, ASlowHostEmulatesOnlyWhatItCanCopyBothWaysInTime) {
  const auto emulates = [](const Routine& routine, Index n, double upload_rate) {
    CardRates card = CardRates::of(h100);
    card.link_bytes = upload_rate;
    card.has_slow_host = true;
    const TiledStage stage = blas_stage(n, n, n, routine);
    const Tiling native = choose_tiling(stage, {}, 60_gib).value();
    return choose_emulation(stage, native, 60_gib, {Math::automatic, card}).has_value();
  };
  for (const Routine* routine : {&blas::trsm, &blas::trmm}) {
    EXPECT_FALSE(emulates(*routine, 32768, 33e9)) << routine->name;
    EXPECT_TRUE(emulates(*routine, 49152, 33e9)) << routine->name;
  }
  EXPECT_FALSE(emulates(blas::symm, 24576, 24e9));
  EXPECT_TRUE(emulates(blas::symm, 32768, 27e9));
}

TEST(Arithmetic, AShortCallCanAffordFewerRefusalsThanALongOne) {
  const auto affordable_share = [](Index n, const CardModel& card) {
    const TiledStage stage = blas_stage(n, n, n);
    const auto tiling = choose_emulation(stage, choose_tiling(stage, {}, 19_gib).value(), 19_gib,
                                         {Math::automatic, CardRates::of(card)});
    return tiling.value().emulation->affordable_refusals / (2 * std::pow(n, 3));
  };
  EXPECT_LT(affordable_share(16384, h100), 0.125);
  EXPECT_GT(affordable_share(32768, h100), 0.25);
  EXPECT_GT(affordable_share(16384, rtx_4090), 1);
}

TEST(Arithmetic, AGeForceEmulatesEveryRoutineInDoublePrecision) {
  for (const Routine* routine : blas::routines)
    EXPECT_TRUE(choice(blas_stage(4096, 4096, 4096, *routine), rtx_4090, 19_gib)) << routine->name;
  EXPECT_TRUE(choice(lapack_stage(16384, lapack::getrf), rtx_4090, 19_gib));
  EXPECT_FALSE(choice(blas_stage(32768, 32768, 32768, blas::gemm, Precision::s), rtx_4090, 19_gib));
  EXPECT_FALSE(choice(blas_stage(1000000, 16, 16), rtx_4090, 19_gib));
  EXPECT_GT(emulation::Speed(CardRates::of(rtx_4090), Precision::d).uncached_gain(), 5);
}

TEST(Arithmetic, AShortTileAtTheStartOfAChainDoesNotKeepItNative) {
  constexpr Index n = 8200;
  EXPECT_TRUE(choice(blas_stage(n, n, n, blas::trsm), rtx_4090, 19_gib));
  lapack::Call call{.routine = &lapack::getri, .a = shape_only(n, n, n).c};
  std::vector<std::int32_t> pivots(n, n);
  call.pivots = {pivots.data()};
  for (const Stage& stage : call.describe().stages())
    EXPECT_TRUE(choice(std::get<TiledStage>(stage), rtx_4090, 19_gib));
}

TEST(Arithmetic, NeedsTheSettingAndTheTensorCores) {
  const TiledStage stage = blas_stage(32768, 32768, 32768);
  EXPECT_FALSE(choice(stage, rtx_4090, 19_gib, {}, Math::native));
  CardModel card = rtx_4090;
  card.can_emulate = false;
  EXPECT_FALSE(choice(stage, card));
  card = rtx_4090;
  card.capability = 61;
  EXPECT_FALSE(choice(stage, card));
  EXPECT_TRUE(choice(stage, card, 19_gib, {}, Math::forced));
}

TEST(Arithmetic, ARequestedEdgeKeepsAnH100NativeUnderAnyCap) {
  for (const Precision precision : precisions) {
    const TiledStage stage = blas_stage(50000, 50000, 50000, blas::gemm, precision);
    for (const Index budget : {1_gib, 6_gib, 10_gib, 60_gib})
      EXPECT_FALSE(choice(stage, h100, budget, 2048)) << letter(precision) << budget;
  }
}

TEST(Arithmetic, ARequestedEdgeFixesAGeForcesStepsUnderAnyCapThatHasRoom) {
  const TiledStage stage = blas_stage(32768, 32768, 32768);
  for (const Index edge : {1024, 2048, 8192}) {
    const Index depth = choice(stage, rtx_4090, 60_gib, edge).value().depth;
    for (const Index budget : {9_gib, 18_gib}) {
      const Tiling tiling = choice(stage, rtx_4090, budget, edge).value();
      EXPECT_EQ(std::pair(tiling.edge, tiling.depth), std::pair(edge, depth));
    }
  }
}

TEST(Arithmetic, SlotsAndWorkspaceStayWithinTheBudget) {
  Random random(3);
  int emulated = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const auto size = [&] { return pick(random, 1, 1 << pick(random, 6, 15)); };
    const Routine& routine = *blas::routines[pick(random, 0, blas::routines.size() - 1)];
    const Index m = size(), n = size(), k = size();
    const TiledStage stage = blas_stage(m, n, k, routine, precisions[pick(random, 0, 3)]);
    const Index budget = Index{pick(random, 1, 64)} << pick(random, 24, 30);
    const auto tiling =
        choice(stage, rtx_4090, budget, {}, trial % 2 == 0 ? Math::forced : Math::automatic);
    if (!tiling) continue;
    ++emulated;
    const TileProgram& program = *tiling->program;
    const Slots slots =
        slots_to_reserve(program, all_tasks(program), budget - tiling->workspace_bytes());
    ASSERT_LE(slots.general * program.slot_bytes() + slots.deep * program.deep_slot_bytes() +
                  tiling->workspace_bytes(),
              budget)
        << trial;
  }
  EXPECT_GT(emulated, 150);
}

}  // namespace
}  // namespace tileblas::test
