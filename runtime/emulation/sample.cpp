#include "runtime/emulation/sample.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "runtime/emulation/on_host.hpp"

namespace tileblas::emulation {
namespace {

// These take under a millisecond.
constexpr int elements = 12;
constexpr int most_refusals = 3;
constexpr int most_tries = 16 * elements;
constexpr Index few_terms = 512;

/// Evenly spaced elements of one row of op(x).
ConstMatrix terms_of(ConstMatrix x, Op op, Index row, Index most_terms) {
  const Operand all = operand_of(x, op, nullptr);
  // An odd stride does not keep meeting the same element of a block of 2, 4 or 8.
  const Index stride = ceil_div(all.depth, most_terms) | 1;
  return {x.data + row * all.line_stride * element_bytes(x.precision), x.precision, 1,
          ceil_div(all.depth, stride), all.depth_stride * stride};
}

/// Such terms, as a packed operand of their own.
class SampledLine {
 public:
  explicit SampledLine(ConstMatrix terms) : values_(terms.value_bytes()) {
    // Packing reads them three times, and where they lie each read would miss the cache.
    const Matrix gathered{values_.data(), terms.precision, 1, terms.cols, 1};
    for (Index k = 0; k < terms.cols; ++k)
      std::copy_n(terms.column(k), terms.column_bytes(), gathered.column(k));
    operand_ = operand_of(gathered, Op::none, nullptr);
    operand_.packing.lines = 1;
    memory_.resize(ceil_div(operand_.packing.bytes(), sizeof(Line)));
    operand_.packed = reinterpret_cast<std::int8_t*>(memory_.data());
    OnHost::run(Phase::pack, args_on(operand_, terms.precision));
  }

  const Operand& operand() const { return operand_; }

 private:
  std::vector<std::byte> values_;
  std::vector<Line> memory_;
  Operand operand_{};
};

/// An element of a product.
struct Element {
  Launch product;
  Index i = 0;
  Index j = 0;
};

bool is_refused(const Element& element, Index most_terms) {
  const auto& [product, i, j] = element;
  const SampledLine row(terms_of(product.a, product.kernel.op_a, i, most_terms));
  const SampledLine col(terms_of(product.b, lines_of_b(product.kernel.op_b), j, most_terms));
  std::array<std::int32_t, 4> products{};
  Verdict verdict = Verdict::refused;
  Args args = args_on(row.operand(), product.c.precision);
  args.b = col.operand();
  args.products = products.data();
  args.verdict = args.verdict_on_host = &verdict;
  OnHost host;
  run_guard(host, args);
  return verdict == Verdict::refused;
}

}  // namespace

bool sample_is_refused(const TileProgram& program) {
  std::minstd_rand random;
  const auto below = [&](Index end) { return static_cast<Index>(random()) % end; };
  std::vector<Element> refused;
  for (int taken = 0, tries = 0; taken < elements && tries < most_tries; ++tries) {
    const Task task{below(program.task_rows), below(program.task_cols)};
    if (program.step_count(task) == 0) continue;
    const Launches launches = program.outline(task, below(program.step_count(task)));
    const auto product =
        std::ranges::find(launches.all(), Operation::gemm,
                          [](const Launch& launch) { return launch.kernel.operation; });
    if (product == launches.all().end()) continue;
    const Element element{*product, below(product->c.rows), below(product->c.cols)};
    if (is_refused(element, few_terms)) refused.push_back(element);
    ++taken;
  }
  // Sparse lines can fail just for lack of terms, so one refusal is confirmed with all of them.
  return std::ssize(refused) > most_refusals && is_refused(refused.front(), max_depth);
}

}  // namespace tileblas::emulation
