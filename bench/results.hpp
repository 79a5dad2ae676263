#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bench/options.hpp"

namespace tileblas::bench {

/// The resident GEMM that `problem` is compared with.
Case ceiling_for(const Case& problem, Index size);

class Results {
 public:
  void add(const Case& problem, PeerKind peer, double seconds, std::string remark);

  /// The first call under tileblas pays for start-up, so it is kept out of the medians.
  void add_first(const Case& problem, double seconds) { first_seconds_[problem.name()] = seconds; }

  void add_sustained(const Case& problem, double seconds);

  /// The medians in TFLOP/s, and tileblas's ratio to each rival, as a Markdown table.
  void print_table(const Options& options) const;

 private:
  struct Timings {
    std::vector<double> seconds;
    std::string remark;
  };

  const Timings* find(const Case& problem, PeerKind peer) const;
  std::optional<double> teraflops(const Case& problem, PeerKind peer) const;
  std::vector<std::string> row(const Case& problem, const Options& options) const;

  std::map<std::pair<std::string, PeerKind>, Timings> timings_;
  std::map<std::string, double> first_seconds_;
  std::map<std::string, double> sustained_teraflops_;
};

}  // namespace tileblas::bench
