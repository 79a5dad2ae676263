// The order in which a lane gets its guards and products.
#include "runtime/engine/lane_queue.hpp"

#include <gtest/gtest.h>

#include "runtime/emulation/launches.hpp"

namespace tileblas::test {
namespace {

class ALane : public ::testing::Test {
 protected:
  using Verdict = emulation::Verdict;

  void add_two_steps(bool is_deep) {
    const Matrix tile{nowhere(), Precision::d, 16, 16, 16};
    const Batch step{Compute{},
                     {Launch{{}, tile, tile, tile}},
                     {.emulation = {.scratch = nowhere(), .verdict = &verdict_}}};
    for (int i = 0; i < 2; ++i) lane_.add_emulated(step, {.piece = 16}, is_deep);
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
  add_two_steps(/*is_deep=*/true);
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

TEST_F(ALane, PacksTheNextPieceOnlyAfterThisProduct) {
  add_two_steps(/*is_deep=*/false);
  EXPECT_EQ(next(0), Operation::quick_guard);
  verdict_ = Verdict::accepted;
  EXPECT_EQ(next(0), Operation::emulated_gemm);
  EXPECT_EQ(next(1), Operation::quick_guard);
}

}  // namespace
}  // namespace tileblas::test
