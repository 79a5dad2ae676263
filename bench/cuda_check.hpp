// How the benchmarks' own CUDA calls report failures and release their objects.
#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>

namespace tileblas::bench {

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

template <auto release>
struct Releaser {
  void operator()(auto* object) const { static_cast<void>(release(object)); }
};

}  // namespace tileblas::bench
