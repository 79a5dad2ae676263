#pragma once

#include "runtime/devices/cuda/context.hpp"

namespace tileblas::cuda {

/// Host memory that the card can copy and write. `context` must be current.
Buffer allocate_pinned(const Context& context, Index bytes);

}  // namespace tileblas::cuda
