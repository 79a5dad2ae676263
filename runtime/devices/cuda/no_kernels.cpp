// Takes the place of the .cu files in a build without nvcc. `Device::prepare` then refuses the
// features that would call these.
#include "runtime/devices/cuda/element_kernels.hpp"
#include "runtime/devices/cuda/emulation_kernels.hpp"

namespace tileblas::cuda {

cudaError_t set_elements(cudaStream_t /*stream*/, DeviceMatrix /*from*/, DeviceMatrix /*to*/,
                         Selection /*selection*/) {
  return cudaErrorNotSupported;
}

cudaError_t divide_rows(cudaStream_t /*stream*/, DeviceMatrix /*c*/, const void* /*divisors*/,
                        double /*share*/) {
  return cudaErrorNotSupported;
}

cudaError_t swap_rows(cudaStream_t /*stream*/, DeviceMatrix /*c*/, const int* /*pivots*/,
                      long /*count*/, bool /*in_reverse*/, void* /*scratch*/) {
  return cudaErrorNotSupported;
}

cudaError_t queue_stage(cudaStream_t /*stream*/, emulation::Stage /*stage*/,
                        const emulation::Job& /*job*/) {
  return cudaErrorNotSupported;
}

}  // namespace tileblas::cuda
