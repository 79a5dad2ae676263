// The kernels that only move, set or scale elements, on host memory.
#pragma once

#include "runtime/kernel.hpp"

namespace tileblas {

/// Runs `copy`, `copy_triangle` or `set_diagonal`.
void set_elements(const Launch& launch);

/// to = from'
void copy_adjoint(ConstMatrix from, Matrix to);

/// Runs `divide_rows`.
void divide_rows(const Launch& launch);

/// Swaps each row i with row `pivots[i] - 1`, if there is one, from row `first` on, or in reverse.
void swap_rows(Matrix c, std::span<const Note> pivots, bool in_reverse, Index first = 0);

}  // namespace tileblas
