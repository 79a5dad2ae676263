// How the benchmarks' own CUDA calls report failures, release their objects and copy operands.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>

#include "runtime/matrix.hpp"

namespace tileblas::bench {

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

template <auto release>
struct Releaser {
  void operator()(auto* object) const { static_cast<void>(release(object)); }
};

class DeviceCopy {
 public:
  explicit DeviceCopy(ConstMatrix host) : view_(host.at<std::byte>(nullptr)) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, host.value_bytes()));
    memory_.reset(memory);
    view_.data = static_cast<std::byte*>(memory);
  }

  Matrix view() const { return view_; }
  void load(ConstMatrix host) { copy(host, view_); }
  void store(Matrix host) const { copy(view_, host); }

 private:
  static void copy(ConstMatrix from, Matrix to) {
    check(cudaMemcpy(to.data, from.data, from.value_bytes(), cudaMemcpyDefault));
  }

  std::unique_ptr<void, Releaser<cudaFree>> memory_;
  Matrix view_;
};

}  // namespace tileblas::bench
