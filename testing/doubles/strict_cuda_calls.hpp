// What the double's CUDA, cuBLAS and cuSOLVER functions have in common.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <unistd.h>

#include "testing/doubles/strict_cuda_state.hpp"

namespace strict_cuda {

inline State& state() { return State::get(); }

template <class Body>
cudaError_t runtime_call(const char* name, Body body) {
  require(gettid() != getpid(), "used on the program's own thread");
  return static_cast<cudaError_t>(state().call(name, [&] {
    if constexpr (std::is_void_v<decltype(body())>) {
      return body(), 0;
    } else {
      return static_cast<int>(body());
    }
  }));
}

template <class Body>
cublasStatus_t blas_call(const char* name, Body body) {
  switch (runtime_call(name, body)) {
    case cudaSuccess: return CUBLAS_STATUS_SUCCESS;
    case cudaErrorMemoryAllocation: return CUBLAS_STATUS_ALLOC_FAILED;
    case cudaErrorNoKernelImageForDevice: return CUBLAS_STATUS_ARCH_MISMATCH;
    default: return CUBLAS_STATUS_EXECUTION_FAILED;
  }
}

template <class Handle>
void create(Kind kind, Handle* handle) {
  *handle = reinterpret_cast<Handle>(&state().create(kind));
}

/// Where a range of memory really is. It is checked when the work runs, which may be late.
inline std::byte* locate(Kind kind, const void* address, std::size_t bytes, const Object& context,
                         bool may_be_peer = false) {
  Object& memory = state().memory(kind, address, bytes);
  require(memory.context == &context || (may_be_peer && context.readable.contains(memory.context)),
          "memory was used with the wrong device");
  std::byte* base = kind == Kind::device_memory ? memory.contents.data() : memory.address;
  return base + (static_cast<const std::byte*>(address) - memory.address);
}

}  // namespace strict_cuda
