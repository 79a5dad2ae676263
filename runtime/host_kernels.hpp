// The kernels that work element by element, on host memory.
#pragma once

#include "runtime/element_launches.hpp"

namespace tileblas {

/// Runs `copy`, `copy_triangle` or `set_diagonal`.
void set_elements(const Launch& launch);

/// to = from'
void transpose(Op op, ConstMatrix from, Matrix to);

void run_on_host(const portable::ElementArgs& args);

/// Swaps each row i with row `pivots[i] - 1`, if there is one, from row `first` on, or in reverse.
void swap_rows(Matrix c, std::span<const Note> pivots, bool in_reverse, Index first = 0);

}  // namespace tileblas
