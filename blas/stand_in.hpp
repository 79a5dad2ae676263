#pragma once

#include "blas/call.hpp"

namespace tileblas::blas {

/// Makes a call on the CPU when no CPU BLAS has the symbol `name`: GEMMT before OpenBLAS 0.3.22,
/// say, or a 64-bit name beside a 32-bit library. The library's other symbols do the arithmetic.
void stand_in_for(const char* name, const Call& call) noexcept;

/// In place of `xerbla`.
void report_illegal_value(const char* name, bool flags_are_valid) noexcept;

}  // namespace tileblas::blas
