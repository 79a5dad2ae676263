#include "runtime/engine/output_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace tileblas {
namespace {

constexpr Index bytes_per_span = Index{2} << 20;

/// MADV_POPULATE_WRITE, which older C libraries do not name.
constexpr int populate_for_writing = 23;

Index number(const std::byte* address) { return reinterpret_cast<std::intptr_t>(address); }
Index span_of(const std::byte* address) { return number(address) / bytes_per_span; }
Index page_bytes() { return sysconf(_SC_PAGESIZE); }
std::byte* page_of(std::byte* address) { return address - number(address) % page_bytes(); }

bool is_absent(std::byte* address) {
  unsigned char residence = 0;
  return mincore(page_of(address), 1, &residence) == 0 && (residence & 1) == 0;
}

bool is_worth_faulting_in(Matrix output) {
  const bool gaps_hold_no_page = output.pitch() - output.column_bytes() < page_bytes();
  // A larger one may be a file, whose pages would leave again before they were written.
  const auto fits_in_memory = [&] {
    return output.span_bytes() < sysconf(_SC_PHYS_PAGES) * page_bytes() / 2;
  };
  return gaps_hold_no_page && output.span_bytes() > bytes_per_span &&
         is_absent(output.data + output.span_bytes() / 2) && fits_in_memory();
}

}  // namespace

OutputPages::OutputPages(std::optional<Matrix> output) {
  if (!output || !is_worth_faulting_in(*output)) return;
  begin_ = page_of(output->data);
  end_ = output->data + output->span_bytes();
  is_claimed_ = std::vector<std::atomic_flag>(span_of(end_ - 1) - span_of(begin_) + 1);
}

void OutputPages::fault_in(Index span) {
  if (is_claimed_[span].test_and_set()) return;
  const Index offset = span * bytes_per_span - number(begin_) % bytes_per_span;
  const Index first = std::max<Index>(offset, 0);
  const Index last = std::min(offset + bytes_per_span, end_ - begin_);
  madvise(begin_ + first, last - first, populate_for_writing);  // A failure only costs the gain.
}

void OutputPages::fault_in(ConstMatrix part) {
  if (is_claimed_.empty()) return;
  for (Index j = 0; j < part.cols; ++j) fault_in(span_of(part.column(j)) - span_of(begin_));
}

}  // namespace tileblas
