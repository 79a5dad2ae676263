// Takes the place of the .cu files in a build without nvcc. Nothing calls these, since
// `has_own_kernels` is then false.
#include "runtime/devices/cuda/element_kernels.hpp"
#include "runtime/devices/cuda/emulation_kernels.hpp"
#include "runtime/devices/cuda/lu_kernels.hpp"
#include "runtime/devices/cuda/trsm_kernel.hpp"

namespace tileblas::cuda {

cudaError_t set_elements(cudaStream_t /*stream*/, Array /*from*/, Array /*to*/, Mask /*mask*/) {
  return cudaErrorNotSupported;
}

cudaError_t queue_elements(cudaStream_t /*stream*/, const portable::ElementArgs& /*args*/) {
  return cudaErrorNotSupported;
}

cudaError_t factor_leaf(cudaStream_t /*stream*/, const Leaf& /*leaf*/) {
  return cudaErrorNotSupported;
}

cudaError_t solve_triangle(cudaStream_t /*stream*/, const TriangularSystem& /*system*/) {
  return cudaErrorNotSupported;
}

cudaError_t swap_rows(cudaStream_t /*stream*/, Array /*c*/, const int* /*pivots*/, long /*count*/,
                      bool /*in_reverse*/, void* /*scratch*/) {
  return cudaErrorNotSupported;
}

cudaError_t queue_phase(cudaStream_t /*stream*/, emulation::Phase /*phase*/,
                        const emulation::Args& /*args*/) {
  return cudaErrorNotSupported;
}

cudaError_t queue_trial(cudaStream_t /*stream*/, emulation::TrialPhase /*phase*/,
                        const emulation::ProductTrial& /*trial*/) {
  return cudaErrorNotSupported;
}

}  // namespace tileblas::cuda
