// What the engine keeps on the devices from call to call.
#include <gtest/gtest.h>

#include <set>

#include "testing/support/test_engine.hpp"

namespace tileblas::test {
namespace {

/// A product whose A has a version, and which can be made again.
class RepeatedProduct {
 public:
  RepeatedProduct(Version version, Shape sizes)
      : problem_(random_, {"gemm"}, sizes), version_(version) {}

  /// The result is right, or else C is untouched.
  Outcome run(TestEngine& engine) {
    problem_.c = old_c_;
    const Call call = call_of(problem_);
    const blas::CallDescription description = call.describe();
    KeptOperand operand{call.a, version_, /*is_watched=*/true};
    const Stages stages =
        description.is_thin() ? Stages{description.thin_stage()} : description.stages();
    const Outcome outcome =
        engine.Engine::run({stages, cpu_kernel_beside(), &operand}, engine.tuning);
    EXPECT_TRUE(same(problem_.c, outcome == Outcome::done ? problem_.want : old_c_));
    return outcome;
  }

  /// Changes A where it lies, and alpha so that only a stale copy gives another result.
  void change(Version version) {
    const View<double> a = problem_.a.view();
    std::transform(a.data, a.data + problem_.a.values().size(), a.data, std::negate());
    problem_.alpha = -problem_.alpha;
    version_ = version;
  }
  Version version() const { return version_; }

  /// The bytes that a call finds on the devices.
  Index reused(TestEngine& engine) {
    engine.reset_stats();
    EXPECT_EQ(run(engine), Outcome::done);
    Index sum = 0;
    for (const DeviceStats& device : engine.stats()) sum += device.bytes_reused;
    return sum;
  }

 private:
  Random random_{1};
  Level3<double> problem_;
  Dense<double> old_c_ = problem_.c;
  Version version_;
};

constexpr Shape thin_shape{64, 2, 64};
constexpr Index matrix_bytes = Index{64} * 64 * 8;

TEST(KeptEngine, AnOperandIsSpreadEvenlyAndGoesWithTheDevices) {
  Sabotage sabotage;
  TestEngine engine(sabotage, 2, 16);
  RepeatedProduct product(1, thin_shape);
  EXPECT_EQ(product.reused(engine), 0);
  EXPECT_EQ(product.reused(engine), matrix_bytes);
  for (const DeviceStats& device : engine.stats()) {
    EXPECT_EQ(device.bytes_reused, matrix_bytes / 2);
    EXPECT_EQ(device.bytes_up, 64 * 2 * 8);
  }
  engine.release();
  EXPECT_EQ(sabotage.tile_bytes, 0);
  EXPECT_EQ(product.reused(engine), 0);
}

TEST(KeptEngine, WhatDoesNotFitStaysOnTheCpuAndNeverEvictsTheRest) {
  Sabotage sabotage;
  constexpr Index cap = matrix_bytes / 2;
  TestEngine engine(sabotage, 1, 16, MemoryCap{.bytes = cap});
  RepeatedProduct product(1, thin_shape);
  product.run(engine);
  for (int call = 0; call < 3; ++call) EXPECT_GT(product.reused(engine), 0.75 * cap);
  EXPECT_LE(sabotage.peak_tile_bytes, cap);
}

TEST(KeptEngine, TheLeastRecentlyUsedOperandGivesWay) {
  Sabotage sabotage;
  constexpr Index cap = 5 * matrix_bytes / 2;
  TestEngine engine(sabotage, 1, 16, MemoryCap{.bytes = cap});
  RepeatedProduct first(1, thin_shape), second(2, thin_shape), third(3, thin_shape);
  for (RepeatedProduct* product : {&first, &second, &first, &third}) product->run(engine);
  EXPECT_EQ(first.reused(engine), matrix_bytes);
  EXPECT_EQ(third.reused(engine), matrix_bytes);
  EXPECT_EQ(second.reused(engine), 0);

  Random random(2);
  Level3<double> large(random, {"gemm"}, {160, 160, 160});
  ASSERT_EQ(engine.run(call_of(large)), Outcome::done);
  EXPECT_EQ(second.reused(engine), 0);
  EXPECT_LE(sabotage.peak_tile_bytes, cap);
}

TEST(KeptEngine, AnOperandThatHasLostAPartIsUploadedAgain) {
  Sabotage sabotage;
  TestEngine engine(sabotage, 2, 16, MemoryCap{.bytes = matrix_bytes});
  RepeatedProduct spread(1, thin_shape), on_one_device(2, {200, 1, 12});
  spread.run(engine);
  on_one_device.run(engine);
  EXPECT_EQ(spread.reused(engine), 0);
  EXPECT_EQ(spread.reused(engine), matrix_bytes);
}

TEST(KeptEngine, ALargeCallCopiesItsTilesFromWhatIsKept) {
  Sabotage sabotage;
  TestEngine engine(sabotage, 1, 16);
  RepeatedProduct product(1, {64, 48, 64});
  EXPECT_EQ(product.reused(engine), 0);
  EXPECT_EQ(product.reused(engine), matrix_bytes);
  EXPECT_EQ(engine.stats().front().bytes_up, 64 * 48 * 8);
}

// The model is the set of versions that may be on a device.
TEST(KeptEngine, AnySequenceOfCallsChangesAndFaultsKeepsWithinTheModel) {
  const Messages hidden;
  Index reuses = 0;
  for (unsigned seed = 0; seed < 60; seed += fault_stride) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const int devices = pick(random, 1, 3);
    const Index cap = pick(random, 1, 12) * matrix_bytes / 2;
    Sabotage sabotage;
    TestEngine engine(sabotage, devices, 16, MemoryCap{.bytes = cap});
    std::array<RepeatedProduct, 3> products{{{1, thin_shape}, {2, {40, 3, 90}}, {3, {32, 24, 32}}}};
    std::set<Version> uploaded;
    for (Version turn = 4; turn < 44; ++turn) {
      RepeatedProduct& product = products[pick(random, 0, 2)];
      switch (pick(random, 0, 15)) {
        case 0: engine.release(), uploaded.clear(); break;
        case 1: engine.drop_soon(product.version()), uploaded.erase(product.version()); break;
        case 2: sabotage.failing_operation = sabotage.operations + pick(random, 1, 30); break;
        case 3:
        case 4: product.change(turn); break;
        default:
          engine.reset_stats();
          product.run(engine);
          const bool is_reused = std::ranges::any_of(engine.stats(), &DeviceStats::bytes_reused);
          EXPECT_FALSE(uploaded.insert(product.version()).second && is_reused);
          reuses += is_reused ? 1 : 0;
      }
    }
    engine.release();
    EXPECT_EQ(sabotage.tile_bytes, 0);
    EXPECT_LE(sabotage.peak_tile_bytes, devices * cap);
  }
  EXPECT_GT(reuses, 200 / fault_stride);
}

TEST(KeptEngine, ManyLongVectorsAreCopiedInChunks) {
  Sabotage sabotage;
  TestEngine engine(sabotage, 1, 16);
  for (const Shape sizes : {Shape{30000, 8, 32}, Shape{32, 8, 30000}}) {
    RepeatedProduct product(sizes.m, sizes);
    product.run(engine);
    EXPECT_EQ(product.reused(engine), 30000 * 32 * 8);
  }
}

TEST(KeptEngine, NoFaultLeavesAWrongResultOrAHalfFilledCopy) {
  const Messages hidden;
  for (const Shape sizes : {Shape{32, 2, 32}, Shape{16, 16, 32}}) {
    for (const Fault fault : {Fault::out_of_memory, Fault::fatal}) {
      for (Index at = 1;; at += fault_stride) {
        Sabotage sabotage{.failing_operation = at, .fault = fault};
        TestEngine engine(sabotage, 2, 16);
        RepeatedProduct product(1, sizes);
        for (int call = 0; call < 2; ++call) product.run(engine);
        if (!sabotage.has_struck()) break;
        ASSERT_EQ(product.run(engine), Outcome::done) << at;
      }
    }
  }
}

}  // namespace
}  // namespace tileblas::test
