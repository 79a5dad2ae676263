#include "runtime/engine/engine.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "runtime/tile_layout.hpp"
#include "testing/support/calls.hpp"
#include "testing/support/test_engine.hpp"

namespace tileblas::test {
namespace {

/// With alpha = 2 and beta = -3, so that applying either twice, or not at all, shows.
class Product {
 public:
  Product(int m, int n, int k, const Form& form = {}, double beta = -3)
      : problem_(random_, form, {m, n, k}, /*row_major=*/false, 2, beta) {}

  /// Runs on `engine`, and checks that C is exact if it is done, and else that the call can be made
  /// afresh.
  Outcome run(TestEngine& engine) {
    Level3<double> copy = problem_;
    const Outcome outcome = engine.run(call_of(copy));
    if (outcome == Outcome::done || problem_.beta != 0) {
      EXPECT_TRUE(same(copy.c, outcome == Outcome::done ? problem_.want : problem_.c));
    }
    return outcome;
  }

 private:
  Random random_{7};
  Level3<double> problem_;
};

TEST(Engine, NeverHoldsMoreThanTheCap) {
  Sabotage sabotage;
  constexpr Index cap = 40 << 10;
  TestEngine engine(sabotage, 1, 16, MemoryCap{.bytes = cap});
  for (const int n : {10, 30, 100}) EXPECT_EQ(Product(n, n, n).run(engine), Outcome::done);
  EXPECT_EQ(sabotage.peak_tile_bytes, cap);
  EXPECT_EQ(engine.stats().at(0).peak_bytes, cap);
  EXPECT_GT(engine.stats().at(0).evictions, 0);
}

TEST(Engine, MovesEachTileOnceWhenAllFit) {
  Sabotage sabotage;
  TestEngine engine(sabotage, 1, 16);
  ASSERT_EQ(Product(60, 40, 20).run(engine), Outcome::done);
  const DeviceStats stats = engine.stats().at(0);
  EXPECT_EQ(stats.tasks, 4 * 3);
  EXPECT_EQ(stats.bytes_up, (60 + 40) * 20 * 8);
  EXPECT_EQ(stats.bytes_down, 60 * 40 * 8);
  EXPECT_EQ(stats.misses, (4 + 3) * 2);
  EXPECT_EQ(stats.hits + stats.misses, 2 * 4 * 3 * 2);
}

// A device that is given up may wake later, and finish the copies that it was given.
TEST(Engine, NoDeviceIsGivenAnAddressOfTheCallers) {
  for (const char* routine : {"gemm", "syrk", "trmm"}) {
    Sabotage sabotage;
    TestEngine engine(sabotage, 1, 512);
    EXPECT_EQ(Product(512, 512, 2, {routine}, 0).run(engine), Outcome::done);
    EXPECT_EQ(sabotage.unstaged_copies, 0);
  }
}

TEST(Engine, ACapTooSmallForAnyTileIsExplainedOnce) {
  Sabotage sabotage;
  TestEngine engine(sabotage, 1, 64, MemoryCap{.bytes = 1000});
  Messages messages;
  for (int call = 0; call < 2; ++call)
    EXPECT_EQ(Product(70, 70, 70).run(engine), Outcome::no_memory);
  EXPECT_THAT(messages.text(), ::testing::HasSubstr("TILEBLAS_MEMORY"));
  EXPECT_EQ(messages.lines(), 1);
}

TEST(Engine, MakesDoWithTheMemoryThatItGets) {
  Sabotage sabotage{.allocatable_bytes = 10 << 10};
  TestEngine engine(sabotage, 1, 16);
  EXPECT_EQ(Product(100, 100, 100).run(engine), Outcome::done);
  EXPECT_EQ(engine.stats().at(0).tasks, 7 * 7);
}

TEST(Engine, UsesNoDeviceOnceShutDown) {
  Sabotage sabotage;
  TestEngine engine(sabotage, 1, 16);
  Product product(20, 20, 20);
  ASSERT_EQ(product.run(engine), Outcome::done);
  engine.shut_down();
  const Index operations = sabotage.operations;
  EXPECT_EQ(product.run(engine), Outcome::shut_down);
  EXPECT_EQ(sabotage.operations, operations);
}

TEST(Engine, ReleaseAndIdlenessReturnAllMemoryAndLaterCallsWork) {
  Sabotage sabotage;
  Product product(40, 40, 40);
  {
    TestEngine engine(sabotage, 2, 16);
    ASSERT_EQ(product.run(engine), Outcome::done);
    EXPECT_GT(sabotage.tile_bytes, 0);
    engine.release();
    EXPECT_EQ(sabotage.tile_bytes, 0);
    EXPECT_EQ(product.run(engine), Outcome::done);
  }
  TestEngine engine(sabotage, 2, 16, {}, {.idle_release = std::chrono::milliseconds(1)});
  for (int call = 0; call < 2; ++call) {
    ASSERT_EQ(product.run(engine), Outcome::done);
    while (sabotage.tile_bytes > 0) std::this_thread::yield();
  }
  EXPECT_EQ(sabotage.opened, 2 * 4);
}

// As when the queue's thread is the last of its process, and so runs the exit handlers.
TEST(WorkQueue, TakesJobsFromItsOwnThreadAfterThatHasStoppedServing) {
  static std::promise<void> posted;
  struct Poster {
    WorkQueue* queue;
    ~Poster() {
      queue->post([] { posted.set_value(); });
    }
  };
  WorkQueue queue("test", {std::chrono::milliseconds(1), [] {}});
  queue.post([&queue] { static thread_local const Poster at_thread_exit{&queue}; });
  EXPECT_EQ(posted.get_future().wait_for(std::chrono::minutes(1)), std::future_status::ready);
}

TEST(Engine, ThreadsThatCallAtOnceShareOneCap) {
  Sabotage sabotage;
  constexpr Index cap = 20 << 10;
  TestEngine engine(sabotage, 1, 16, MemoryCap{.bytes = cap});
  std::vector<std::jthread> threads;
  for (int n = 40; n < 100; n += 10) {
    threads.emplace_back([&, n] { EXPECT_EQ(Product(n, n, n).run(engine), Outcome::done); });
  }
  threads.clear();
  EXPECT_EQ(sabotage.peak_tile_bytes, cap);
  EXPECT_EQ(sabotage.opened, 1);
}

TEST(Engine, TheBitsDependOnNeitherTheDevicesNorTheCap) {
  Random random(4);
  Dense<double> a(random, 90, 90);
  a.view().fill([&] { return 1.0 / pick(random, 1, 999); });
  const auto product = [&](int devices, Index cap) {
    Sabotage sabotage;
    TestEngine engine(sabotage, devices, 16, MemoryCap{.bytes = cap});
    Dense<double> c = a;
    const Gemm<double> gemm{'N', 'T', 0.3, a.view(), a.view(), 0.7, c.view()};
    EXPECT_EQ(engine.run(call_of(gemm)), Outcome::done);
    Index tasks = 0;
    for (const DeviceStats& device : engine.stats()) tasks += device.tasks;
    EXPECT_EQ(tasks, 6 * 6);
    return c;
  };
  const Dense<double> first = product(1, 1 << 20);
  for (const int devices : {1, 2, 5}) {
    for (const Index cap : {6 << 10, 30 << 10, 1 << 20})
      EXPECT_TRUE(same(product(devices, cap), first));
  }
}

struct Sweep {
  std::string name;
  int devices;
  Fault fault;
  Index edge;
  Shape shape;
  Form form;
  Math math = Math::native;
};

class FaultSweep : public ::testing::TestWithParam<Sweep> {};

// Fails the first device operation, then the second, and so on, until a call outlives its fault.
TEST_P(FaultSweep, EveryResultIsExact) {
  const Sweep& sweep = GetParam();
  Product product(sweep.shape.m, sweep.shape.n, sweep.shape.k, sweep.form, -3);
  for (Index failing = 1; !HasFailure(); failing += fault_stride) {
    SCOPED_TRACE(failing);
    Sabotage sabotage{.failing_operation = failing, .fault = sweep.fault};
    TestEngine engine(sabotage, sweep.devices, sweep.edge);
    engine.tuning.math = sweep.math;
    Messages messages;
    const Outcome outcome = product.run(engine);
    if (!sabotage.has_struck()) {
      EXPECT_GT(failing, 30);
      const auto emulated = [](const DeviceStats& device) { return device.emulated_flops > 0; };
      EXPECT_EQ(std::ranges::any_of(engine.stats(), emulated), sweep.math == Math::forced);
      return;
    }
    EXPECT_TRUE(outcome == Outcome::done || sweep.devices == 1);

    const bool is_lost = sweep.fault == Fault::fatal;
    EXPECT_EQ(product.run(engine),
              is_lost && sweep.devices == 1 ? Outcome::no_device : Outcome::done);
    // A recoverable fault while a link is being verified costs only that link.
    const bool lost_a_link = messages.text().find("copies from") != std::string::npos;
    EXPECT_EQ(sabotage.opened, sweep.devices + (is_lost || lost_a_link ? 0 : 1));
    EXPECT_THAT(messages.text(), ::testing::HasSubstr("sabotage"));
    EXPECT_EQ(messages.lines(), 1);
  }
}

std::vector<Sweep> sweeps() {
  // Tiles of several buffers, so that faults can leave tiles half copied.
  std::vector<Sweep> all{
      {"HalfWrittenTiles", 1, Fault::fatal, 520, {520, 1040, 1}},
      {"HalfWrittenTriangles", 1, Fault::fatal, 520, {1040, 1040, 1}, {"syrk"}},
      {"HalfCopiedTilesInPlace", 1, Fault::fatal, 65536, {140000, 5}, {"trsm", 'R'}}};
  for (const Form& form : {Form{"gemm"}, Form{"syrk", 'L', 'L', 'T'}, Form{"trmm", 'R', 'L'},
                           Form{"trsm", 'L', 'U', 'T'}}) {
    const Shape shape{11, 10, 9};
    all.push_back({form.routine + "OneDeviceRecovers", 1, Fault::recoverable, 4, shape, form});
    all.push_back({form.routine + "OneDeviceIsLost", 1, Fault::fatal, 4, shape, form});
    all.push_back({form.routine + "OneOfThreeRecovers", 3, Fault::recoverable, 3, shape, form});
    all.push_back({form.routine + "OneOfThreeIsLost", 3, Fault::fatal, 3, shape, form});
  }
  for (const Form& form : {Form{"gemm"}, Form{"syrk", 'L', 'L', 'T'}, Form{"trsm", 'L', 'U', 'T'},
                           Form{"symm"}, Form{"trmm"}}) {
    const auto add = [&](const char* name, int devices, Fault fault) {
      all.push_back({"Emulated" + form.routine + name, devices, fault, 3,
                     form.has_side() ? Shape{11, 4} : Shape{8, 7, 50}, form, Math::forced});
    };
    add("OneDeviceIsLost", 1, Fault::fatal);
    add("OneOfTwoRecovers", 2, Fault::recoverable);
  }
  return all;
}

class TwoFaults : public ::testing::TestWithParam<const char*> {};

// The second fault comes a little after the first, on whichever device is then at work.
TEST_P(TwoFaults, TheResultIsExactIfAnotherDeviceFailsDuringRecovery) {
  Product product(11, 10, 9, {GetParam()});
  Random random(6);
  int double_losses = 0;
  for (Index failing = 1; !HasFailure(); failing += fault_stride) {
    SCOPED_TRACE(failing);
    const int devices = pick(random, 2, 3);
    Sabotage sabotage{.failing_operation = failing,
                      .second_failing_operation = failing + pick(random, 1, 120),
                      .fault = Fault::fatal};
    TestEngine engine(sabotage, devices, 3);
    const Messages messages;
    const Outcome outcome = product.run(engine);
    if (!sabotage.has_struck() && devices == 3) break;
    EXPECT_TRUE(outcome == Outcome::done || sabotage.lost == devices);
    double_losses += sabotage.lost == 2 ? 1 : 0;
  }
  EXPECT_GT(double_losses, 50 / fault_stride);
}

INSTANTIATE_TEST_SUITE_P(Engine, TwoFaults, ::testing::Values("gemm", "trmm", "trsm"),
                         [](const auto& routine) { return routine.param; });

INSTANTIATE_TEST_SUITE_P(Engine, FaultSweep, ::testing::ValuesIn(sweeps()),
                         [](const auto& sweep) { return sweep.param.name; });

}  // namespace
}  // namespace tileblas::test
