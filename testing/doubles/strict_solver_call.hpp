#pragma once

#include <cusolverDn.h>

#include "testing/doubles/strict_cuda_calls.hpp"

namespace strict_cuda {

template <class Body>
cusolverStatus_t solver_call(const char* name, Body body) {
  switch (runtime_call(name, body)) {
    case cudaSuccess: return CUSOLVER_STATUS_SUCCESS;
    case cudaErrorMemoryAllocation: return CUSOLVER_STATUS_ALLOC_FAILED;
    default: return CUSOLVER_STATUS_EXECUTION_FAILED;
  }
}

}  // namespace strict_cuda
