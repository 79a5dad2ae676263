#pragma once

#include <cublasLt.h>

#include <map>
#include <mutex>
#include <optional>
#include <tuple>
#include <vector>

#include "runtime/devices/cuda/context.hpp"
#include "runtime/emulation/launches.hpp"

namespace tileblas::cuda {

/// What the lanes of a device know of cuBLASLt's INT8 kernels.
struct IntegerKernels {
  using Algorithm = cublasLtMatmulHeuristicResult_t;

  std::mutex mutex;
  /// The fastest that gave the right sums at that shape, if any did.
  std::map<std::tuple<Index, Index, Index, int>, std::optional<Algorithm>> by_shape;
  DeviceMemory trial_memory;
  Index trial_bytes = 0;
  std::unique_ptr<emulation::Uint64, Releaser<cudaFreeHost>> trial_result;
};

/// Queues the kernels of emulation on one stream: our own, and cuBLASLt's for the integer products.
/// The context must be current in every method, and failures are thrown as `Error`.
class Emulator {
 public:
  Emulator(const Context& context, cudaStream_t stream, IntegerKernels& known);

  /// Whether cuBLASLt can multiply bytes on this card.
  bool has_integer_kernels() const;

  /// Whether it has right kernels for the integer products of a launch, and of what may follow it.
  /// At a new shape it stops to try them, which overwrites the scratch memory.
  bool can_run(const Launch& launch, const EmulationMemory& memory);

  void run(emulation::Phase phase, const emulation::Args& args) const;
  void multiply(const emulation::IntegerProduct& product);

 private:
  class Matmul;
  using Algorithm = IntegerKernels::Algorithm;

  std::optional<Algorithm> algorithm_for(const emulation::IntegerProduct& product);
  std::vector<Algorithm> candidates_for(const Matmul& matmul) const;
  std::optional<Algorithm> choose_for(const Matmul& matmul);
  std::optional<float> milliseconds_for(const Matmul& matmul, const Algorithm& algorithm);
  bool gives_right_sums(const emulation::IntegerProduct& shape, const Algorithm& algorithm);
  /// False if cuBLASLt does not support the product after all.
  bool queue(const Matmul& matmul, const Algorithm& algorithm);
  void wait_for(const Event& event) const;

  const Context& context_;
  cudaStream_t stream_;
  IntegerKernels& known_;
  std::unique_ptr<cublasLtContext, Releaser<TILEBLAS_NVIDIA(cublasLtDestroy)>> handle_;
  DeviceMemory workspace_;
};

}  // namespace tileblas::cuda
