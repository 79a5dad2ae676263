// The order in which a lane gets its guards and products.
#include "runtime/engine/lane_queue.hpp"

#include <gtest/gtest.h>

#include "runtime/emulation/launches.hpp"

namespace tileblas::test {
namespace {

class ALane : public ::testing::Test {
 protected:
  using Verdict = emulation::Verdict;

  void add_step(bool is_deep) {
    const Matrix tile{nowhere(), Precision::d, 16, 16, 16};
    const Batch step{Compute{},
                     {Launch{{}, tile, tile, tile}},
                     {.emulation = {.scratch = nowhere(), .verdict = &verdict_}}};
    lane_.add_emulated(step, {.piece = 16}, is_deep);
  }

  /// The last kernel of the next batch.
  std::optional<Operation> next(Index in_flight) {
    const std::optional<Batch> batch = lane_.take_next(in_flight, stats_);
    return batch ? std::optional(batch->launches.all().back().kernel.operation) : std::nullopt;
  }

  Verdict verdict_ = Verdict::refused;

 private:
  LaneQueue lane_;
  DeviceStats stats_;
};

TEST_F(ALane, GuardsTheNextDeepStepBeforeItRunsThisOne) {
  add_step(/*is_deep=*/true);
  add_step(/*is_deep=*/true);
  EXPECT_EQ(next(0), Operation::quick_guard);
  EXPECT_EQ(next(1), std::nullopt);
  verdict_ = Verdict::accepted;
  EXPECT_EQ(next(0), Operation::quick_guard);
  EXPECT_EQ(next(1), Operation::emulated_gemm);
  EXPECT_EQ(next(2), std::nullopt);

  verdict_ = Verdict::undecided;
  EXPECT_EQ(next(1), Operation::guard);
  EXPECT_EQ(next(1), std::nullopt);
  verdict_ = Verdict::refused;
  EXPECT_EQ(next(0), Operation::gemm);
}

TEST_F(ALane, LetsNothingOvertakeBesideAPiece) {
  for (const bool is_deep : {false, false, true, false}) add_step(is_deep);
  for (int step = 0; step < 4; ++step) {
    EXPECT_EQ(next(0), Operation::quick_guard) << step;
    verdict_ = Verdict::accepted;
    EXPECT_EQ(next(0), Operation::emulated_gemm) << step;
  }
}

}  // namespace
}  // namespace tileblas::test
