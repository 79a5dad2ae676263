#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "runtime/matrix.hpp"

namespace tileblas {

/// Gets a newly allocated output its pages. Threads that fault them in tile by tile contend in the
/// kernel, and take longer over that than over all their copying. So each asks for a span: all the
/// pages of one page table.
///
/// No value changes, and no signal is raised. Before Linux 5.14, nothing happens at all.
class OutputPages {
 public:
  /// There are no spans unless `output` seems to be untouched private memory, and will need every
  /// page in its range.
  explicit OutputPages(std::optional<Matrix> output);

  Index spans() const { return std::ssize(is_claimed_); }

  // Safe from any thread. A span that another has claimed is left to it.
  void fault_in(Index span);
  void fault_in(ConstMatrix part);

 private:
  std::byte* begin_ = nullptr;
  std::byte* end_ = nullptr;
  std::vector<std::atomic_flag> is_claimed_;
};

}  // namespace tileblas
