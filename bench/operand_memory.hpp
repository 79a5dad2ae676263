// The kinds of host memory that a benchmark keeps an operand in. Failures are exceptions.
#pragma once

#include "runtime/device.hpp"

namespace tileblas::bench {

Buffer from_malloc(Index bytes);

/// Never touched, and never to be given huge pages.
Buffer small_pages(Index bytes);

/// Gives back what `small_pages` has gained since, so that it is untouched again.
void renew_small_pages(std::byte* memory, Index bytes);

/// A shared mapping of a nameless file in TMPDIR.
Buffer mapped_file(Index bytes);

void make_read_only(std::byte* mapping, Index bytes);

}  // namespace tileblas::bench
