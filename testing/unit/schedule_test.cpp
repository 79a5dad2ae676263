#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "runtime/schedule/tiling.hpp"
#include "runtime/tile_layout.hpp"
#include "testing/support/calls.hpp"
#include "testing/support/model_devices.hpp"

namespace tileblas::test {
namespace {

constexpr Index gib = Index{1} << 30;

/// A program whose sides are given in tiles. It is deep if that is asked for and the routine can
/// be.
std::unique_ptr<TileProgram> of_tiles(const Routine* routine, Index m, Index n, Index k,
                                      Kernel flags = {}, bool is_deep = false) {
  const TiledStage stage =
      bench::Case{.routine = routine, .kernel = flags, .shape = {4 * m, 4 * n, 4 * k}}
          .call()
          .stage();
  return stage.cut(is_deep && stage.depth ? TileSizes{4, 8} : TileSizes{4});
}

std::unique_ptr<TileProgram> gemm_of_tiles(Index m, Index n, Index k) {
  return of_tiles(&blas::gemm, m, n, k);
}

ModelDevices run(const TileProgram& program, const Tasks& tasks,
                 const std::vector<DevicePlan>& plans, unsigned seed, int slow = -1) {
  Random random(seed);
  Scheduler scheduler(program, tasks, plans);
  ModelDevices devices(program, tasks, plans);
  devices.drive(scheduler, random, slow);
  return devices;
}

Index fetches(Index m, Index n, Index k, int slots) {
  const auto program = gemm_of_tiles(m, n, k);
  return run(*program, all_tasks(*program), {{.slots = {slots}}}, 1).host_fetches();
}

TEST(TileCache, EvictsTheLeastRecentlyUsedTile) {
  TileCache cache({3}, 10);
  for (const TileId tile : {0, 1, 2}) cache.release(cache.claim_for(tile));
  cache.acquire(*cache.find(0));
  cache.release(*cache.find(0));
  cache.claim_for(3);
  EXPECT_TRUE(cache.find(0) && cache.find(2) && cache.find(3));
  EXPECT_FALSE(cache.find(1));
  EXPECT_EQ(cache.evictions(), 1);
}

TEST(TileCache, NeverEvictsATileInUse) {
  TileCache cache({2}, 10);
  const Slot busy = cache.claim_for(0);
  cache.acquire(busy);
  cache.release(busy);
  for (TileId tile = 1; tile < 10; ++tile) cache.release(cache.claim_for(tile));
  EXPECT_EQ(cache.find(0), busy);
  cache.claim();
  EXPECT_THROW(cache.claim(), std::logic_error);
}

TEST(TileCache, ReusesAFreedAccumulatorBeforeEvicting) {
  TileCache cache({2}, 10);
  cache.release(cache.claim_for(0));
  cache.release(cache.claim());
  cache.claim_for(1);
  EXPECT_EQ(cache.evictions(), 0);
}

TEST(TileCache, DeepInputsNeitherEvictOtherTilesNorTakeTheirSlots) {
  TileCache cache({.general = 2, .deep = 1}, 10);
  for (const TileId tile : {0, 1}) cache.release(cache.claim_for(tile));
  EXPECT_EQ(cache.claim_for(2, /*is_deep=*/true), 2);
  EXPECT_EQ(cache.evictions(), 0);
  EXPECT_FALSE(cache.has_room_for({0, 1}));
  cache.release(2);
  EXPECT_TRUE(cache.has_room_for({2, 1}));
  EXPECT_FALSE(cache.has_room_for({3, 0}));
}

class AnyRoutine : public ::testing::TestWithParam<const Routine*> {};

TEST_P(AnyRoutine, CommitsEachTaskOnceUnderAnyOrderAndCap) {
  Index restarts = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const int m = pick(random, 1, 9);
    const int n = pick(random, 1, 9);
    const Kernel kernel{.side = static_cast<Side>(pick(random, 0, 1)),
                        .uplo = static_cast<Uplo>(pick(random, 0, 1))};
    const auto program = of_tiles(GetParam(), m, n, pick(random, 1, 9), kernel, seed % 5 < 2);
    const int count = pick(random, 1, 4);
    std::vector<DevicePlan> plans(count);
    for (int device = 0; device < count; ++device) {
      plans[device].slots.general = min_slots + pick(random, 0, seed % 2 == 0 ? 3 : 90);
      if (program->is_deep())
        plans[device].slots.deep = inputs_per_step + pick(random, 0, seed % 4 < 2 ? 2 : 60);
      plans[device].lane_depth = pick(random, 1, max_lane_depth);
      plans[device].result_buffers = pick(random, 1, max_result_buffers);
      for (int peer = 0; peer < count; ++peer) {
        if (peer != device && pick(random, 0, 2) > 0) plans[device].peers.push_back(peer);
      }
    }
    // After a fault, any subset of the tasks may be left, or any ends of the chains.
    Tasks tasks = all_tasks(*program);
    std::erase_if(tasks, [&](Task task) {
      const bool is_done =
          program->is_in_place ? task.row < (seed + task.col) % 5 : pick(random, 0, 1) == 0;
      return seed % 3 == 0 && is_done;
    });

    const ModelDevices devices = run(*program, tasks, plans, seed, pick(random, 0, count));
    ASSERT_TRUE(std::ranges::is_permutation(devices.commits(), tasks));
    restarts += devices.restarts();
  }
  EXPECT_GT(restarts, 100) << "stealing was hardly tried";
}

INSTANTIATE_TEST_SUITE_P(Scheduler, AnyRoutine,
                         ::testing::Values(&blas::gemm, &blas::symm, &blas::syrk, &blas::syr2k,
                                           &blas::trmm, &blas::trsm),
                         [](const auto& routine) { return std::string(routine.param->name); });

TEST(Scheduler, OnlyTheReferencedTriangleTravelsAndEachTileOnce) {
  constexpr int triangle = 8 * 9 / 2;
  for (const auto& [routine, inputs, outputs] : {std::tuple{&blas::symm, triangle + 64, 64},
                                                 {&blas::syrk, 64, triangle},
                                                 {&blas::syr2k, 128, triangle},
                                                 {&blas::gemmt, 128, triangle},
                                                 {&blas::trmm, triangle + 64, 64},
                                                 {&blas::trsm, triangle + 64, 64}}) {
    const auto program = of_tiles(routine, 8, 8, 8);
    const ModelDevices devices = run(*program, all_tasks(*program), {{.slots = {200}}}, 1);
    EXPECT_EQ(devices.host_fetches(), inputs);
    EXPECT_EQ(std::ssize(devices.commits()), outputs);
  }
}

TEST(Scheduler, GivesTheSameCommandsForTheSameCompletions) {
  const auto program = gemm_of_tiles(7, 6, 5);
  const auto commands = [&](unsigned seed) {
    return run(*program, all_tasks(*program), {{.slots = {12}}, {.slots = {30}}}, seed)
        .fingerprint();
  };
  EXPECT_EQ(commands(1), commands(1));
  EXPECT_NE(commands(1), commands(2));
}

TEST(Scheduler, FetchesEachInputOncePerBlock) {
  // A job that runs to its end can let go of a last-panel tile early, hence the slack.
  const auto about = [](int least) { return ::testing::Le(least + least / 50); };
  EXPECT_EQ(fetches(8, 8, 8, 192), 2 * 8 * 8);
  EXPECT_THAT(fetches(8, 8, 40, 128), about(2 * 8 * 40));     // One block; the inputs stream by.
  EXPECT_THAT(fetches(16, 16, 16, 128), about(4 * 16 * 16));  // 2 x 2 blocks: n = 32768 in 4 GiB.
  EXPECT_THAT(fetches(25, 25, 25, 320), about(5 * 25 * 25));  // 2 x 3 blocks: n = 50000 in 10 GiB.
}

TEST(Scheduler, WithPeersEachInputLeavesTheHostOnce) {
  const auto program = gemm_of_tiles(8, 8, 8);
  const std::vector<DevicePlan> linked{{.slots = {200}, .peers = {1}},
                                       {.slots = {200}, .peers = {0}}};
  EXPECT_EQ(run(*program, all_tasks(*program), linked, 1).host_fetches(), 2 * 8 * 8);
  EXPECT_GE(
      run(*program, all_tasks(*program), {{.slots = {200}}, {.slots = {200}}}, 1).host_fetches(),
      3 * 8 * 8);
}

TEST(Scheduler, PrefetchesBeforeAnythingHasFinished) {
  const auto program = gemm_of_tiles(8, 8, 8);
  Scheduler scheduler(*program, all_tasks(*program), {{.slots = {128}}});
  EXPECT_THAT(scheduler.issue(), ::testing::SizeIs(::testing::Ge(8)));
}

TEST(Placement, SharesAreCompactAndEven) {
  const auto program = gemm_of_tiles(8, 8, 3);
  for (const Tasks& share : share_out(*program, all_tasks(*program), 4)) {
    EXPECT_EQ(share.size(), 16U);
    EXPECT_EQ(slots_to_reserve(*program, share, gib).general, 4 * 4 + 3 * (4 + 4));
  }
}

Index edge_for(Index n, std::optional<Index> requested, Index budget) {
  const auto tiling = choose_tiling(shape_only(n, n, n).stage(), requested, budget);
  return tiling ? tiling->edge : 0;
}

TEST(Tiling, TheEdgeSuitsTheSize) {
  EXPECT_EQ(edge_for(1024, {}, 60 * gib), 512);
  EXPECT_EQ(edge_for(2048, {}, 60 * gib), 1024);
  EXPECT_EQ(edge_for(4096, {}, 60 * gib), 1024);
  EXPECT_EQ(edge_for(8192, {}, 60 * gib), 2048);
  EXPECT_EQ(edge_for(32768, {}, 4 * gib), 2048);
  EXPECT_EQ(edge_for(500000, {}, 60 * gib), 4096);
}

TEST(Tiling, NarrowOperandsGetLongTiles) {
  const auto edge = [](Index m, Index n, Index k) {
    return choose_tiling(shape_only(m, n, k).stage(), {}, 60 * gib).value().edge;
  };
  EXPECT_EQ(edge(Index{1} << 32, 1, 1), max_tile_edge);
  EXPECT_EQ(edge(64, 64, 1000000), 4096);
  EXPECT_EQ(edge(30000, 30000, 64), 1024);
}

TEST(Tiling, ASmallCapShrinksTheTileOrRefuses) {
  EXPECT_EQ(edge_for(8192, {}, gib / 4), 1024);
  EXPECT_EQ(edge_for(8192, 2048, 96 << 20), 2048);
  EXPECT_EQ(edge_for(8192, 2048, (96 << 20) - 1), 1024);
  EXPECT_EQ(edge_for(512, {}, 1 << 10), 0);
}

TEST(Tiling, TinyTilesAreOnlyForSmallCalls) {
  EXPECT_EQ(edge_for(512, {}, 24 << 10), 32);
  EXPECT_EQ(edge_for(8192, {}, 24 << 10), 0);
  EXPECT_EQ(edge_for(256, 2, 1 << 10), 2);
  EXPECT_EQ(edge_for(8192, 2, 60 * gib), 0);
  const Index least = least_budget(shape_only(8192, 8192, 8192).stage(), {});
  EXPECT_EQ(edge_for(8192, {}, least), 256);
  EXPECT_EQ(edge_for(8192, {}, least - 1), 0);
}

TEST(Tiling, AColumnAlwaysFitsInAStagingBuffer) {
  EXPECT_EQ(edge_for(100000, Index{1} << 62, 1000 * gib), max_tile_edge);
}

}  // namespace
}  // namespace tileblas::test
