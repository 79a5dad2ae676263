#pragma once

#include <span>

#include "runtime/kernel.hpp"

namespace tileblas::lapack {

/// Ends an LU factorisation in panels of `width` columns: applies to each panel the row swaps of
/// those on its right. The pivots count from 1 at the top of `a`.
void apply_late_swaps(Matrix a, std::span<const Note> pivots, Index width) noexcept;

}  // namespace tileblas::lapack
