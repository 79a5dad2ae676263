#pragma once

#include "runtime/kernel.hpp"

namespace tileblas {

/// Runs a kernel with the process's CPU BLAS.
void run_on_cpu(const Launch& launch);

}  // namespace tileblas
