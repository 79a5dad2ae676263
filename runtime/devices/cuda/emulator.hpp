#pragma once

#include <cublasLt.h>

#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "runtime/devices/cuda/context.hpp"
#include "runtime/emulation/launches.hpp"

namespace tileblas::cuda {

/// The INT8 kernel that was found best for each shape, shared by the lanes of a device.
struct IntegerKernels {
  std::mutex mutex;
  std::map<std::tuple<Index, Index, Index, int>, cublasLtMatmulHeuristicResult_t> by_shape;
};

/// Queues the kernels of emulation on one stream: our own, and cuBLASLt's for the integer products.
/// The context must be current in every method, and failures are thrown as `Error`.
class Emulator {
 public:
  Emulator(const Context& context, cudaStream_t stream, IntegerKernels& known);

  /// Whether cuBLASLt can multiply bytes on this card.
  bool has_integer_kernels() const;

  void run(emulation::Stage stage, const emulation::Job& job) const;
  void multiply(const emulation::IntegerProduct& product);

 private:
  class Matmul;
  using Algorithm = cublasLtMatmulHeuristicResult_t;

  std::vector<Algorithm> candidates_for(const Matmul& matmul) const;
  Algorithm fastest_for(const Matmul& matmul);
  float milliseconds_for(const Matmul& matmul, const Algorithm& algorithm);
  void queue(const Matmul& matmul, const Algorithm& algorithm);

  const Context& context_;
  cudaStream_t stream_;
  IntegerKernels& known_;
  std::unique_ptr<cublasLtContext, Releaser<cublasLtDestroy>> handle_;
  DeviceMemory workspace_;
};

}  // namespace tileblas::cuda
