#include "bench/results.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <sstream>

namespace tileblas::bench {
namespace {

using Row = std::vector<std::string>;

std::string cell(std::optional<double> value) {
  if (!value) return "-";
  std::ostringstream text;
  text << std::fixed << std::setprecision(*value < 1 ? 3 : 2) << *value;
  return text.str();
}

std::optional<double> ratio(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::optional(*a / *b) : std::nullopt;
}

std::optional<double> of_case(const std::map<std::string, double>& values, const Case& problem) {
  const auto found = values.find(problem.name());
  return found != values.end() ? std::optional(found->second) : std::nullopt;
}

Row heading(const Options& options) {
  Row cells{"TFLOP/s"};
  for (const PeerKind peer : options.peers) cells.emplace_back(name_of(peer));
  if (options.ceiling > 0)
    cells.insert(cells.end(), {"ceiling", "/ceiling", "sustained", "/sustained"});
  for (const PeerKind peer : options.peers) {
    if (peer != PeerKind::tileblas) cells.push_back(concat('/', name_of(peer)));
  }
  cells.insert(cells.end(), {"first, s", "first/warm", "remarks"});
  return cells;
}

void print_aligned(std::vector<Row> rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  Row& rule = *rows.emplace(rows.begin() + 1);
  for (const std::size_t width : widths) rule.emplace_back(width, '-');

  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const bool is_text = i == 0 || i + 1 == row.size();
      std::cout << "| " << (is_text ? std::left : std::right)
                << std::setw(static_cast<int>(widths[i])) << row[i] << ' ';
    }
    std::cout << "|\n";
  }
}

}  // namespace

Case ceiling_for(const Case& problem, Index size) {
  const bool is_gemm = problem.routine == &blas::gemm && !problem.is_lapack();
  return {problem.precision, &blas::gemm, is_gemm ? problem.kernel : Kernel{}, {size, size, size}};
}

void Results::add(const Case& problem, PeerKind peer, double seconds, std::string remark) {
  Timings& timings = timings_[{problem.name(), peer}];
  timings.seconds.insert(std::ranges::upper_bound(timings.seconds, seconds), seconds);
  timings.remark = std::move(remark);
}

void Results::add_sustained(const Case& problem, double seconds) {
  sustained_teraflops_[problem.name()] = problem.flops() / seconds / 1e12;
}

const Results::Timings* Results::find(const Case& problem, PeerKind peer) const {
  const auto found = timings_.find({problem.name(), peer});
  return found != timings_.end() ? &found->second : nullptr;
}

std::optional<double> Results::teraflops(const Case& problem, PeerKind peer) const {
  const Timings* timings = find(problem, peer);
  if (timings == nullptr) return std::nullopt;
  const std::vector<double>& sorted = timings->seconds;
  const double median = (sorted[sorted.size() / 2] + sorted[(sorted.size() - 1) / 2]) / 2;
  return problem.flops() / median / 1e12;
}

Row Results::row(const Case& problem, const Options& options) const {
  const auto ours = teraflops(problem, PeerKind::tileblas);
  Row cells{problem.name()};
  std::string remarks;
  for (const PeerKind peer : options.peers) {
    cells.push_back(cell(teraflops(problem, peer)));
    if (const Timings* timings = find(problem, peer);
        timings != nullptr && !timings->remark.empty()) {
      remarks += concat(remarks.empty() ? "" : "; ", name_of(peer), ' ', timings->remark);
    }
  }
  if (options.ceiling > 0) {
    const Case reference = ceiling_for(problem, options.ceiling);
    for (const auto rate :
         {teraflops(reference, PeerKind::resident), of_case(sustained_teraflops_, reference)}) {
      cells.insert(cells.end(), {cell(rate), cell(ratio(ours, rate))});
    }
  }
  for (const PeerKind peer : options.peers) {
    if (peer != PeerKind::tileblas) cells.push_back(cell(ratio(ours, teraflops(problem, peer))));
  }
  // A small first call is forced onto the GPUs, so it cannot be compared with calls on the CPU.
  const Timings* const warm = find(problem, PeerKind::tileblas);
  const std::optional<double> first =
      warm != nullptr && warm->remark.empty() ? of_case(first_seconds_, problem) : std::nullopt;
  const std::optional<double> first_teraflops = ratio(problem.flops() / 1e12, first);
  cells.insert(cells.end(), {cell(first), cell(ratio(first_teraflops, ours)), remarks});
  return cells;
}

void Results::print_table(const Options& options) const {
  std::vector<Row> rows{heading(options)};
  for (const Case& problem : options.cases) rows.push_back(row(problem, options));
  std::cout
      << "\nMedian of " << options.repetitions
      << " warm calls. A column /X is tileblas divided by X."
      << "\nThe first call also starts what it needs; first/warm is its share of the warm rate.";
  if (options.ceiling > 0) {
    std::cout << "\nThe ceiling is resident cuBLAS GEMM at n = " << options.ceiling
              << ", each call after a rest; sustained is the same call back to back for 2 s.";
  }
  std::cout << "\n\n";
  print_aligned(std::move(rows));
}

}  // namespace tileblas::bench
