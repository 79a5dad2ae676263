#pragma once

#include "runtime/devices/cuda/errors.hpp"
#include "runtime/devices/cuda/module.hpp"
#include "runtime/kernel.hpp"

namespace tileblas::cuda {

/// Queues a kernel on the handle's stream, at the full precision of its operands.
void run_kernel(cublasHandle_t handle, Math math, Launch launch);

}  // namespace tileblas::cuda
