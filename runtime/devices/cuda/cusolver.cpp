#include "runtime/devices/cuda/cusolver.hpp"

#include "runtime/devices/cuda/kernels.hpp"

namespace tileblas::cuda::cusolver {

const char* obstacle() {
  // cuSOLVER has cuBLAS handles of its own, which we cannot put in the pedantic mode.
  for (const char* variable : {"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION",
                               "CUBLAS_EMULATE_DOUBLE_PRECISION"}) {
    if (is_set(variable))
      return "the environment may lower cuSOLVER's precision; unset NVIDIA_TF32_OVERRIDE and "
             "CUBLAS_EMULATE_*";
  }
  return load_cusolver();
}

const Functions& functions() {
  static const Functions found;
  return found;
}

}  // namespace tileblas::cuda::cusolver
