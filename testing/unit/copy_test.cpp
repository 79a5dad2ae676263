#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "frontend/copying/copy_team.hpp"
#include "frontend/copying/copy_trials.hpp"

namespace tileblas::test {
namespace {

TEST(CopyTeam, MakesEachCopyWhateverItsStridesAndWhoeverIsLate) {
  std::minstd_rand random(24);
  const auto pick = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  CopyTeam team;
  for (int turn = 0; turn < 300; ++turn) {
    const Index size = pick(1, 999), from_step = pick(-3, 3),
                to_step = Index{pick(1, 3)} * (turn % 2 == 0 ? 1 : -1);
    std::vector<double> from(3 * size), to(3 * size, -1), expected = to;
    std::iota(from.begin(), from.end(), turn);
    const auto place = [=](Index i, Index step) { return (step < 0 ? i + 1 - size : i) * step; };
    for (Index i = 0; i < size; ++i) expected[place(i, to_step)] = from[place(i, from_step)];
    team.make({Precision::d, size, from.data(), from_step, to.data(), to_step}, pick(2, 5));
    ASSERT_EQ(to, expected);
    if (turn % 100 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

/// The time of copies of 50 microseconds alone, over their time with none shared.
double share_of_time(CopyTrials& trials, double shared_slowness, int calls = 20000) {
  constexpr double alone = 50e-6;
  double total = 0;
  for (int call = 0; call < calls; ++call) {
    const CopyTrials::Way way = trials.choose();
    const double seconds = way == CopyTrials::Way::shared ? shared_slowness * alone : alone;
    if (way != CopyTrials::Way::alone_and_untimed) trials.learn(100000, seconds);
    total += seconds;
  }
  return total / (calls * alone);
}

TEST(CopyTrials, ShareOnlyWhileThatGains) {
  CopyTrials trials;
  EXPECT_LT(share_of_time(trials, 0.2), 0.21);
  EXPECT_LT(share_of_time(trials, 10), 1.02);
  EXPECT_LT(share_of_time(trials, 0.2, 400000), 0.3);
}

}  // namespace
}  // namespace tileblas::test
