// Calls of several stages, and the table of routines.
#include <gtest/gtest.h>

#include "lapack/reader.hpp"
#include "runtime/tile_layout.hpp"
#include "testing/support/test_engine.hpp"
#include "testing/support/wide_matrix.hpp"

namespace tileblas::test::stages {
namespace {

constexpr int n = 7;

/// Three stages that each need the one before: a product, QR of that, and R times the first
/// factor. So a tile program and a whole task each come after the other.
class Chain {
 public:
  Stages stages() {
    const Matrix a = matrix_of(a_), x = matrix_of(x_), y = matrix_of(y_);
    const lapack::Call qr{.routine = &lapack::qrdc2,
                          .a = x,
                          .values = matrix_of(tau_),
                          .info = {&info_},
                          .found = {&rank_}};
    return {Call{{{}, a, a, x}}.stage(), qr.describe().stages().front(),
            Call{{{Operation::trmm}, x, y, y}, &blas::trmm}.stage()};
  }

  // R' * R is the same for any QR factorisation.
  void expect_done() {
    const Wide a = a_.view(), product = a * a, r = Wide(x_.view()).triangle('U');
    EXPECT_EQ(info_, 0);
    EXPECT_TRUE(
        close<double>(r.op('C') * r, product.op('C') * product, 4 * std::pow(product.norm(), 2)));
    EXPECT_TRUE(close<double>(y_.view(), r * a, r.norm() * a.norm()));
  }

  void expect_untouched() {
    const Chain given;
    EXPECT_TRUE(same(x_, given.x_) && same(y_, given.y_) && same(tau_, given.tau_));
    EXPECT_EQ(info_, given.info_);
  }

  void expect_stopped_with(int info) {
    EXPECT_EQ(info_, info);
    EXPECT_TRUE(same(y_, a_));
  }

 private:
  Random random_{5};
  Dense<double> a_ = random_matrix<double>(random_, n, n);
  Dense<double> x_ = random_matrix<double>(random_, n, n);
  Dense<double> y_ = a_;
  Dense<double> tau_ = random_matrix<double>(random_, n, 1);
  int info_ = -1;
  int rank_ = 0;
};

TEST(Stages, AFaultInAnyOfThemLeavesTheWholeResultOrNone) {
  int finished_on_cpu = 0;
  for (Index failing = 1; !HasFailure(); failing += fault_stride) {
    SCOPED_TRACE(failing);
    Sabotage sabotage{.failing_operation = failing, .fault = Fault::fatal};
    TestEngine engine(sabotage, 1, 4);
    const Messages messages;
    Chain chain;
    const Outcome outcome =
        engine.Engine::run({chain.stages(), cpu_kernel_beside()}, engine.tuning);
    outcome == Outcome::done ? chain.expect_done() : chain.expect_untouched();
    if (!sabotage.has_struck()) {
      EXPECT_EQ(engine.stats().at(0).tasks, 4 + 1 + 4);
      break;
    }
    finished_on_cpu += outcome == Outcome::done ? 1 : 0;
  }
  EXPECT_GT(finished_on_cpu, 10);
}

TEST(Stages, NoneBeginsIfAWholeTaskAmongThemDoesNotFit) {
  Sabotage sabotage;
  TestEngine engine(sabotage, 1, 4, MemoryCap{4 * slot_alignment});
  Messages messages;
  Chain chain;
  EXPECT_EQ(engine.Engine::run({chain.stages(), cpu_kernel_beside()}, engine.tuning),
            Outcome::no_memory);
  chain.expect_untouched();
  EXPECT_EQ(messages.lines(), 1);
}

TEST(Stages, ALaterOneDoesNotHideAFailure) {
  Chain chain;
  Stages stages = chain.stages();
  std::get<WholeStage>(stages[1]).lay_out =
      [lay_out = std::get<WholeStage>(stages[1]).lay_out](Site site) {
        WholeTask task = lay_out(site);
        std::get<WholeTask::Inspection>(task.steps.back()).judge = [](Matrix /*copy*/) {
          return Refusal{.info = 3};
        };
        return task;
      };
  Sabotage sabotage;
  TestEngine engine(sabotage, 1, 4);
  EXPECT_EQ(engine.Engine::run({stages, cpu_kernel_beside()}, engine.tuning), Outcome::done);
  chain.expect_stopped_with(3);
}

int words_read(const lapack::Routine& routine, Precision precision) {
  std::int64_t one = 1;
  std::array<void*, 32> words{};
  words.fill(&one);
  lapack::Call call{.routine = &routine, .a = {.precision = precision}};
  return lapack::Reader(call, IntWidth::bits64, words.data()).words_taken();
}

// With too few words in its row, a routine would pass garbage on to the CPU library.
TEST(TableOfRoutines, EachRowHasAsManyWordsAsItsDriverReads) {
#define LAPACK(name, complex_name, words, complex_words, ...)        \
  EXPECT_EQ(words_read(lapack::name, Precision::d), words) << #name; \
  EXPECT_EQ(words_read(lapack::name, Precision::z), complex_words) << #complex_name;
#include "routines.def"
}

}  // namespace
}  // namespace tileblas::test::stages
