#include "runtime/staging/output_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "runtime/support/file.hpp"

namespace tileblas {
namespace {

constexpr Index bytes_per_span = Index{2} << 20;

/// MADV_POPULATE_WRITE, which older C libraries do not name.
constexpr int populate_for_writing = 23;

Index number(const std::byte* address) { return reinterpret_cast<std::intptr_t>(address); }
Index span_of(const std::byte* address) { return number(address) / bytes_per_span; }
Index page_bytes() { return sysconf(_SC_PAGESIZE); }
std::byte* page_of(std::byte* address) { return address - number(address) % page_bytes(); }

void populate(std::byte* page, Index bytes) {
  madvise(page, bytes, populate_for_writing);  // A failure only costs the gain.
}

/// The pages of a file would be written to disk twice: once as they were, and once with results.
/// `mincore` could not tell them apart, and systemd's usual filter kills a service that calls it.
bool is_untouched_and_private(std::byte* page) {
  constexpr std::uint64_t present = 1ULL << 63, swapped = 1ULL << 62, shared = 1ULL << 61;
  const File map(std::fopen("/proc/self/pagemap", "re"));
  const auto state_is = [&](std::uint64_t wanted) {
    std::uint64_t state = 0;
    const Index place = number(page) / page_bytes() * Index{sizeof state};
    return pread(fileno(map.get()), &state, sizeof state, place) == sizeof state &&
           (state & (present | swapped | shared)) == wanted;
  };
  if (!map || !state_is(0)) return false;
  populate(page, page_bytes());
  return state_is(present);
}

bool is_worth_faulting_in(Matrix output) {
  const Index bytes = output.span_bytes();
  const bool gaps_hold_no_page = output.pitch() - output.column_bytes() < page_bytes();
  return gaps_hold_no_page && bytes > 2 * bytes_per_span &&
         is_untouched_and_private(page_of(output.data + bytes / 2));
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
  populate(begin_ + first, last - first);
}

void OutputPages::fault_in(ConstMatrix part) {
  if (is_claimed_.empty()) return;
  for (Index j = 0; j < part.cols; ++j) fault_in(span_of(part.column(j)) - span_of(begin_));
}

}  // namespace tileblas
