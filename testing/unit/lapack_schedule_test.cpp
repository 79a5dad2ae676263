#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "bench/case.hpp"
#include "lapack/programs/householder.hpp"
#include "runtime/schedule/tiling.hpp"
#include "testing/support/model_devices.hpp"

namespace tileblas::test {
namespace {

/// Any stage of a call of a random shape, in strips of 3. It has real operands, since it works on
/// them between passes.
class RandomProgram {
 public:
  RandomProgram(Random& random, const lapack::Routine& routine, int least_order = 1) {
    const Index n = pick(random, least_order, 30);
    const Index m = &routine == &lapack::getrf ? pick(random, least_order, 30) : n;
    const bool has_b =
        bench::Case{.shape = {1, 1}, .lapack_routine = &routine}.lapack_call().b.cols > 0;
    const Index columns = has_b ? pick(random, 1, 20) : 0;
    values_.assign(m * (n + columns), 1);
    for (Index i = 0; i < m; ++i) pivots_.push_back(static_cast<std::int32_t>(i + 1));
    const Matrix all{reinterpret_cast<std::byte*>(values_.data()), Precision::d, m, n + columns, m};
    const Stages stages = routine.driver.stages({.routine = &routine,
                                                 .a = all.block(0, 0, m, n),
                                                 .b = all.block(0, n, m, columns),
                                                 .uplo = static_cast<Uplo>(pick(random, 0, 1)),
                                                 .op = static_cast<Op>(pick(random, 0, 1)),
                                                 .pivots = {pivots_.data()},
                                                 .info = {&info_},
                                                 .rcond = &rcond_,
                                                 .witness = work_.data()});
    program_ =
        std::get<TiledStage>(stages[pick(random, 0, static_cast<int>(stages.size()) - 1)])
            .cut(pick(random, 0, 1) == 0 ? TileSizes{3} : TileSizes{3, 3 * pick(random, 1, 3)});
  }

  TileProgram& get() { return *program_; }

 private:
  std::vector<double> values_;
  std::vector<std::int32_t> pivots_;
  std::int32_t info_ = 0;
  double rcond_ = 0;
  std::vector<double> work_ = std::vector<double>(60);
  std::unique_ptr<TileProgram> program_;
};

std::vector<DevicePlan> random_plans(Random& random) {
  const int count = pick(random, 1, 4);
  const int most_spare_slots = std::array{0, 3, 30}[pick(random, 0, 2)];
  const int links = pick(random, 0, 2);  // None, about half, or all.
  std::vector<DevicePlan> plans(count);
  for (int device = 0; device < count; ++device) {
    plans[device].slots.general = min_slots + pick(random, 0, most_spare_slots);
    plans[device].slots.deep = inputs_per_step + pick(random, 0, most_spare_slots);
    plans[device].lane_depth = pick(random, 1, max_lane_depth);
    plans[device].result_buffers = pick(random, 1, max_result_buffers);
    for (int peer = 0; peer < count; ++peer) {
      if (peer != device && pick(random, 0, 1) < links) plans[device].peers.push_back(peer);
    }
  }
  return plans;
}

class AnySolver : public ::testing::TestWithParam<const lapack::Routine*> {};

TEST_P(AnySolver, CommitsEachPassInOrderUnderAnyCompletionsAndCap) {
  const lapack::Routine& routine = *GetParam();
  constexpr int seeds = 300;
  Index passes = 0;
  Index peer_fetches = 0;
  Index tiles_kept = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    RandomProgram operands(random, routine);
    TileProgram& program = operands.get();
    std::vector<DevicePlan> plans = random_plans(random);
    const int count = static_cast<int>(plans.size());
    do {
      // After a fault, any end of the chain may be left.
      Tasks tasks = all_tasks(program);
      const int done = seed % 3 == 0 ? pick(random, 0, static_cast<int>(tasks.size()) - 1) : 0;
      tasks.erase(tasks.begin(), tasks.begin() + done);

      Scheduler scheduler(program, tasks, plans);
      ModelDevices devices(program, tasks, plans);
      ASSERT_NO_THROW(devices.drive(scheduler, random, pick(random, 0, count)));
      ASSERT_EQ(devices.commits(), tasks);
      for (int device = 0; device < count; ++device) {
        plans[device].cached = scheduler.constant_tiles(device);
        for (const auto& [slot, input] : plans[device].cached)
          ASSERT_TRUE(devices.holds({device, slot}, input));
        tiles_kept += std::ssize(plans[device].cached);
      }
      peer_fetches += devices.peer_fetches();
      ++passes;
    } while (program.finish_pass({}) == TileProgram::Sequel::another_pass);
  }
  const bool is_estimate = bench::is_among(&routine, lapack::gecon, lapack::pocon);
  EXPECT_EQ(passes >= Index{2} * seeds, is_estimate);
  EXPECT_EQ(tiles_kept > 0, is_estimate);
  EXPECT_EQ(peer_fetches > seeds, !is_estimate);
}

const auto name_of_solver = [](const auto& routine) { return std::string(routine.param->name); };
INSTANTIATE_TEST_SUITE_P(Scheduler, AnySolver, ::testing::ValuesIn(bench::solvers), name_of_solver);
INSTANTIATE_TEST_SUITE_P(Estimates, AnySolver, ::testing::Values(&lapack::gecon, &lapack::pocon),
                         name_of_solver);

TEST(Scheduler, CommitsQrAndItsProductsInOrderUnderAnyCompletionsAndCap) {
  using namespace lapack;
  for (int seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Cut* const cut = std::array{cut_geqrf, cut_gels, cut_orgqr, cut_ormqr, cut_extension}[seed % 5];
    const Index n = pick(random, 1, 20),
                m = pick(random, cut == cut_geqrf ? 1 : static_cast<int>(n), 30);
    std::vector<double> values(4000);
    const auto matrix = [&](Index first, Index rows, Index cols) {
      return Matrix{reinterpret_cast<std::byte*>(&values[first]), Precision::d, rows, cols, rows};
    };
    lapack::Call call{
        .routine = &geqrf, .a = matrix(0, m, n), .values = matrix(1000, std::min(m, n), 1)};
    if (cut != cut_orgqr && m >= n) call.b = matrix(2000, m, pick(random, 1, 12));
    const std::unique_ptr<TileProgram> program = cut(call, 3);
    const std::vector<DevicePlan> plans = random_plans(random);
    Tasks tasks = all_tasks(*program);
    tasks.erase(
        tasks.begin(),
        tasks.begin() + (seed % 3 == 0 ? pick(random, 0, static_cast<int>(tasks.size()) - 1) : 0));

    Scheduler scheduler(*program, tasks, plans);
    ModelDevices devices(*program, tasks, plans);
    ASSERT_NO_THROW(devices.drive(scheduler, random, -1));
    ASSERT_EQ(devices.commits(), tasks);
  }
}

TEST(Scheduler, ASolveFetchesEachTriangleOfAStripOnceIntoOneSlot) {
  Random random(1);
  RandomProgram operands(random, lapack::getrs, 30);
  const TileProgram& program = operands.get();
  const Tasks tasks = all_tasks(program);
  Scheduler scheduler(program, tasks, {{.slots = {40}}});
  ModelDevices devices(program, tasks, {{.slots = {40}}});
  devices.drive(scheduler, random, -1);
  // One of the ten strips is all in the triangle that is read first.
  EXPECT_EQ(devices.extensions(), 9);
  EXPECT_EQ(devices.host_fetches(), 10 + 9 + std::ssize(tasks));
}

// The model must itself be able to fail, so here the scheduler is told what is not so.
TEST(ModelDevices, CatchAMisledScheduler) {
  const auto violation = [](const DevicePlan& truth, const DevicePlan& told, int told_done) {
    Random random(2);
    RandomProgram operands(random, lapack::getrf, 30);
    const Tasks tasks = all_tasks(operands.get());
    Scheduler scheduler(operands.get(), {tasks.begin() + told_done, tasks.end()}, {told});
    try {
      ModelDevices(operands.get(), tasks, {truth}).drive(scheduler, random, -1);
    } catch (const std::logic_error& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  const auto holding = [](Index rows) { return DevicePlan{.cached = {{0, {0, {0, rows}}}}}; };
  using ::testing::HasSubstr;
  EXPECT_EQ(violation(holding(30), holding(30), 0), "");
  EXPECT_THAT(violation(holding(29), holding(30), 0), HasSubstr("before it arrived"));
  EXPECT_THAT(violation({}, {}, 1), HasSubstr("wrong version"));
  EXPECT_THAT(violation({.result_buffers = 1}, {}, 0), HasSubstr("no such result buffer"));
}

lapack::Call lu_of_shape(Index rows, Index cols) {
  lapack::Call call;
  call.a = {nullptr, Precision::d, rows, cols, rows};
  return call;
}

TEST(Strips, NarrowInSmallStepsWhereMemoryIsShort) {
  const auto stage = std::get<TiledStage>(lu_of_shape(49152, 49152).describe().stages().front());
  EXPECT_EQ(choose_tiling(stage, {}, Index{10} << 30).value().edge, 1024);
  EXPECT_EQ(choose_tiling(stage, {}, Index{4} << 30).value().edge, 768);
}

TEST(Strips, APanelMayHaveMoreElementsThan32BitsCount) {
  EXPECT_TRUE(lu_of_shape(9'000'000, 256).describe().is_supported());
  EXPECT_TRUE(lu_of_shape(2'000'000'000, 1).describe().is_supported());
}

}  // namespace
}  // namespace tileblas::test
