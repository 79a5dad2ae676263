#pragma once

#include <memory>
#include <optional>

#include "runtime/devices/cuda/cusolver.hpp"
#include "runtime/devices/cuda/kernels.hpp"

namespace tileblas::cuda {

/// Runs the kernels that are cuSOLVER's, on one stream. The context must be current in every
/// method, and failures are thrown as `Error`.
class Solver {
 public:
  Solver(const Context& context, cudaStream_t stream);

  /// Nothing if cuSOLVER refuses the sizes.
  std::optional<Index> workspace_bytes(const Launch& launch);

  /// The lane is that of the solver's stream. Eigenproblems and SVDs block until nearly their end.
  void run(const Launch& launch, std::byte* workspace, Lane& lane);

 private:
  class Calls;

  static void destroy(cusolverDnHandle_t handle);
  std::byte* own_workspace(Index bytes);
  std::byte* host_workspace(std::size_t bytes);

  const Context& context_;
  std::unique_ptr<cusolverDnContext, Releaser<destroy>> handle_;
  DeviceMemory workspace_;
  Index workspace_bytes_ = 0;
  std::unique_ptr<std::byte[]> host_workspace_;
  std::size_t host_workspace_bytes_ = 0;
};

}  // namespace tileblas::cuda
