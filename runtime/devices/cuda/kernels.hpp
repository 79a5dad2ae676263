#pragma once

#include "runtime/devices/cuda/context.hpp"
#include "runtime/kernel.hpp"

namespace tileblas::cuda {

inline constexpr bool has_own_kernels = TILEBLAS_HAS_NVCC;

/// Whether an environment variable is there, and not 0.
bool is_set(const char* variable);

/// Queues kernels on one stream, at the full precision of their operands. Streams that shared a
/// cuBLAS handle would share its workspace, and results would then stop repeating. The context must
/// be current in every method, and failures are thrown as `Error`.
class Lane {
 public:
  Lane(const Context& context, cudaStream_t stream);

  /// Any kernel but those of cuSOLVER and of emulation.
  void run(const Launch& launch);

 private:
  void factor_panel(Matrix panel, Note* pivots);
  void solve(Launch launch);
  void solve_in_halves(const Launch& whole);
  void run_blas(const Launch& launch);

  const Context& context_;
  cudaStream_t stream_;
  Blas handle_;
  DeviceMemory swap_scratch_;
  DeviceMemory leaf_scratch_;
};

}  // namespace tileblas::cuda
