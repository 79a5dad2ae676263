#include "runtime/devices/cuda/kernels.hpp"

#include <cstdlib>
#include <string_view>

#include "runtime/devices/cuda/cublas_call.hpp"

namespace tileblas::cuda {
namespace {

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::string_view(value) != "0";
}

// The environment can turn cuBLAS's other modes into TF32, or into an emulation with as few bits as
// it likes. The pedantic mode ignores it. That is free in single precision, but costs a seventh of
// the rate in double, so there it is kept for when the environment does ask.
cublasMath_t math_mode(Math math, Precision precision) {
  if (real_part(precision) == Precision::s) return CUBLAS_PEDANTIC_MATH;
#if CUBLAS_VERSION >= 130100
  static const bool is_guarded =
      std::getenv("CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT") == nullptr &&
      std::getenv("CUBLAS_EMULATION_SPECIAL_VALUES_SUPPORT_MASK") == nullptr;
  if (math == Math::emulated && is_guarded) return CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH;
#else
  static_cast<void>(math);
#endif
  static const bool may_emulate = is_set("CUBLAS_EMULATE_DOUBLE_PRECISION");
  return may_emulate ? CUBLAS_PEDANTIC_MATH : CUBLAS_DEFAULT_MATH;
}

/// c = alpha * b + beta * c
void add_b_to_c(cublasHandle_t handle, const Launch& launch) {
  const ConstMatrix& b = launch.b;
  const Matrix& c = launch.c;
  with_element_type(c.precision, [&](auto zero) {
    alignas(16) const auto alpha = scalar_as<decltype(zero)>(launch.kernel.alpha);
    alignas(16) const auto beta = scalar_as<decltype(zero)>(launch.kernel.beta);
    const ConstMatrix old = launch.kernel.beta == 0.0 ? b : c;
    check(call_family(TILEBLAS_FAMILY(cublas, geam, geam), c.precision, handle, Op::none, Op::none,
                      c.rows, c.cols, &alpha, b.data, b.ld, &beta, old.data, old.ld, c.data, c.ld),
          "cublasGeam");
  });
}

}  // namespace

void run_kernel(cublasHandle_t handle, Math math, Launch launch) {
  const auto set_mode = [&](Math wanted) {
    return cublasSetMathMode(handle, math_mode(wanted, launch.c.precision));
  };
  // The program's cuBLAS may be older than ours, and lack emulation.
  if (math == Math::native || set_mode(math) != CUBLAS_STATUS_SUCCESS)
    check(set_mode(Math::native), "cublasSetMathMode");
  if (launch.kernel.operation == Operation::trsm) {
    add_b_to_c(handle, launch);
    launch.kernel.alpha = 1;
    launch.b = launch.c;
  }
  check(call_routine(TILEBLAS_FAMILIES(cublas), handle, launch), "a cuBLAS kernel");
}

}  // namespace tileblas::cuda
