// The kinds of host memory that a benchmark keeps an operand in. Failures are exceptions.
#pragma once

#include <functional>
#include <memory>

#include "runtime/matrix.hpp"

namespace tileblas::bench {

using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

Memory from_malloc(Index bytes);

/// Never touched, and never to be given huge pages.
Memory small_pages(Index bytes);

/// Gives back what `small_pages` has gained since, so that it is untouched again.
void renew_small_pages(std::byte* memory, Index bytes);

/// A shared mapping of a nameless file in TMPDIR.
Memory mapped_file(Index bytes);

void make_read_only(std::byte* mapping, Index bytes);

}  // namespace tileblas::bench
