// Virtual time is exact, so these hold the schedule to its promises without timing anything.
#include "bench/simulator.hpp"

#include <gtest/gtest.h>

#include "bench/cards.hpp"

#include "bench/cards.hpp"

namespace tileblas::bench {
namespace {

/// docs/performance.md gives shares to three places.
constexpr double rounding = 0.0005;

SimulatedMachine hopper_node(int count) { return {gpus(count, 52, 80, 50), 300e9, 150e9}; }

TEST(Simulator, OneTileTakesItsCopiesAndItsKernelInTurn) {
  const double tile_bytes = 512 * 512 * 8;
  const double expected = 3 * tile_bytes / 10e9 + 2.0 * 512 * 512 * 512 / 1e12;
  EXPECT_NEAR(simulate({gpus(1, 1, 8, 50), 0, 10e9}, 512).seconds, expected, 1e-9);
}

TEST(Simulator, CopiesHideBehindKernelsOnOneGpu) {
  EXPECT_GE(simulate({gpus(1, 52, 80, 50), 0, 42e9}, 16384).share_of_peak, 0.97);
  EXPECT_GE(simulate({{{52e12, Index{4} << 30, 50e9}}, 0, 42e9}, 32768).share_of_peak, 0.98);
}

TEST(Simulator, WhereTheLinkIsTheLimitResultsComeDownWhileInputsGoUp) {
  const double matrix_seconds = 4096.0 * 4096 * 8 / 50e9;
  EXPECT_LE(simulate(hopper_node(1), 4096).seconds, (2 + 0.35) * matrix_seconds);
}

TEST(Simulator, SeveralGpusScaleAndReadEachInputAboutOnce) {
  for (const auto& [count, share] : {std::pair{2, 0.999}, {4, 0.999}, {8, 0.995}}) {
    const Simulation run = simulate(hopper_node(count), 65536);
    EXPECT_GE(run.share_of_peak, share - rounding);
    EXPECT_LE(run.host_reads, 1.005);
  }
}

TEST(Simulator, FactorisationsKeepFourGpusBusy) {
  for (const auto& [routine, share] :
       {std::pair{&lapack::getrf, 0.87}, {&lapack::potrf, 0.96}, {&lapack::geqrf, 0.93}}) {
    const Simulation run = simulate(hopper_node(4), 131072, *routine);
    EXPECT_GE(run.share_of_peak, share) << routine->name;
    EXPECT_LT(run.share_of_peak, 1) << routine->name;
  }
}

TEST(Simulator, DeepStepsKeepAnH100BusyAndReadEachInputOnceForEachBlock) {
  const SimulatedMachine machine{gpus(1, 53.5, 80, 50), 0, 45e9, CardRates::of(h100)};
  for (const auto& [n, gain, reads] :
       {std::tuple{16384, 1.03, 1.0}, {32768, 1.34, 1.0}, {50000, 1.38, 1.5}}) {
    const Simulation run = simulate(machine, n);
    EXPECT_GE(run.share_of_peak, gain - 10 * rounding) << n;
    EXPECT_LE(run.host_reads, reads + rounding) << n;
  }
}

TEST(Simulator, DeepTriangularStepsGatherWhatTheDeviceHasAlready) {
  const SimulatedMachine machine{gpus(1, 53.5, 80, 50), 0, 45e9, CardRates::of(h100)};
  for (const auto* routine : {&blas::trmm, &blas::trsm}) {
    const Simulation run = simulate(machine, 32768, *routine);
    EXPECT_GT(run.share_of_peak, 1.1) << routine->name;
    EXPECT_LT(run.host_reads, 1.05) << routine->name;  // Diagonal tiles travel whole.
  }
}

TEST(Simulator, NoSolverIsEmulatedAtALoss) {
  int gains = 0;
  const auto compare = [&](const auto& routine, Index n, Index gib) {
    SimulatedMachine machine{{{53.5e12, gib << 30, 50e9}}, 0, 45e9};
    const double native = simulate(machine, n, routine).seconds;
    machine.card = CardRates::of(h100);
    const double chosen = simulate(machine, n, routine).seconds;
    EXPECT_LT(chosen, 1.01 * native) << routine.name << ' ' << n << ' ' << gib;
    gains += chosen < 0.95 * native ? 1 : 0;
  };
  for (const Index n : {20000, 32768, 50000}) {
    for (const Index gib : {4, 10, 24, 60}) {
      for (const auto* routine : {&blas::symm, &blas::trmm, &blas::trsm}) compare(*routine, n, gib);
      for (const auto* routine : {&lapack::potrf, &lapack::trtri, &lapack::lauum})
        compare(*routine, n, gib);
    }
  }
  EXPECT_GT(gains, 15);
}

TEST(Simulator, SmallCardsWithNoLinks) {
  EXPECT_GE(simulate({gpus(4, 0.35, 10, 12), 0, 150e9}, 50000).share_of_peak, 0.999 - rounding);
}

TEST(Simulator, OneCardAtAThirdOfTheRate) {
  SimulatedMachine machine = hopper_node(4);
  machine.gpus.back().flops /= 3;
  EXPECT_GE(simulate(machine, 65536).share_of_peak, 0.952 - rounding);
}

TEST(Simulator, ASlowCardDoesNotHoldTheCallUp) {
  for (const double slowdown : {1.2, 3.0, 100.0}) {
    SimulatedMachine machine = hopper_node(4);
    machine.gpus[1].flops /= slowdown;
    EXPECT_GE(simulate(machine, 65536).share_of_peak, 0.88) << slowdown;
  }
}

TEST(Simulator, AnEmulatedProductReadsItsInputsOnceIfAllOfCFits) {
  const SimulatedMachine machine{{{53.5e12, Index{60} << 30, 50e9}}, 0, 45e9, CardRates::of(h100)};
  const Simulation run = simulate(machine, 50000);
  EXPECT_GT(run.share_of_peak, 1.5);
  EXPECT_LT(run.host_reads, 1.01);
}

}  // namespace
}  // namespace tileblas::bench
