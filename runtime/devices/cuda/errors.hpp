// CUDA's errors as exceptions, which never leave the module.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <new>
#include <type_traits>

#include "runtime/devices/cuda/driver_errors.hpp"
#include "runtime/devices/cuda/libraries.hpp"

namespace tileblas::cuda {

struct Error {
  Status status;
};

inline void check(cudaError_t error, const char* operation) {
  if (error == cudaSuccess) return;
  const char* problem = driver_problem(error);
  throw Error{
      {fault_of(error), operation, problem != nullptr ? problem : cudaGetErrorString(error)}};
}

/// NVIDIA's libraries do not say whether the device is lost, but CUDA repeats a sticky error.
inline void check_for_sticky_error(const char* operation) {
  if (const cudaError_t error = cudaDeviceSynchronize(); fault_of(error) == Fault::fatal) {
    check(error, operation);
  }
}

/// As `check`, with the sizes in the message if it is memory that is short.
inline void check_allocation(cudaError_t error, const char* operation, Index bytes,
                             Index (*free_bytes)()) {
  if (error != cudaErrorMemoryAllocation) return check(error, operation);
  throw Error{{Fault::out_of_memory, operation, cudaGetErrorString(error), bytes, free_bytes()}};
}

inline void check(cublasStatus_t status, const char* operation) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status == CUBLAS_STATUS_ARCH_MISMATCH)
    throw Error{{Fault::fatal, operation, card_is_too_old}};
  check_for_sticky_error(operation);
  const Fault fault =
      status == CUBLAS_STATUS_ALLOC_FAILED ? Fault::out_of_memory : Fault::recoverable;
  throw Error{{fault, operation, TILEBLAS_NVIDIA(cublasGetStatusString)(status)}};
}

/// Returns what `body` returns as a `Result`, or as a `Status` if that is nothing.
template <class Body>
auto guarded(Body body) noexcept {
  using Value = decltype(body());
  using Return = std::conditional_t<std::is_void_v<Value>, Status, Result<Value>>;
  try {
    if constexpr (std::is_void_v<Value>) {
      body();
      return Return{};
    } else {
      return Return{{}, body()};
    }
  } catch (const Error& error) {
    return Return{error.status};
  } catch (const std::bad_alloc&) {
    return Return{Status{Fault::out_of_memory, "malloc", "out of host memory"}};
  }
}

}  // namespace tileblas::cuda
