#pragma once

#include <cusolverDn.h>

#include <memory>

#include "runtime/devices/cuda/kernels.hpp"

namespace tileblas::cuda {

/// Factors panels with cuSOLVER, on one stream. The library is large, so it is loaded only here.
/// The context must be current in every method, and failures are thrown as `Error`.
class Solver {
 public:
  /// Loads cuSOLVER the first time. Gives why it cannot be used, or null if it can.
  static const char* obstacle();

  Solver(const Context& context, cudaStream_t stream);

  /// Queues a `getrf` or a `potrf`. The lane is that of the solver's stream.
  void run(const Launch& launch, Lane& lane);

 private:
  static void destroy(cusolverDnHandle_t handle);
  void reserve(Index bytes);

  const Context& context_;
  std::unique_ptr<cusolverDnContext, Releaser<destroy>> handle_;
  DeviceMemory workspace_;
  Index workspace_bytes_ = 0;
};

}  // namespace tileblas::cuda
