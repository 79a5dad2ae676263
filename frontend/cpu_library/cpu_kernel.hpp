#pragma once

#include "runtime/kernel.hpp"

namespace tileblas {

/// Runs kernels with the CPU library that holds `neighbour`, or where that lacks one, with another.
/// So a caller's own library computes its tiles, and cannot be unloaded in mid-call.
CpuKernel cpu_kernel_beside(const void* neighbour = nullptr);

}  // namespace tileblas
