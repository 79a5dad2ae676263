// Calls a routine of cuBLAS, or of a library that follows its conventions.
#pragma once

#include <cublas_v2.h>

#include <array>
#include <tuple>
#include <type_traits>

#include "runtime/blas_arguments.hpp"
#include "runtime/devices/cuda/libraries.hpp"

/// A routine's four precisions. A Hermitian routine's real ones are its symmetric twin's.
#define TILEBLAS_FAMILY(prefix, real, complex)                                        \
  std::make_tuple(TILEBLAS_NVIDIA(prefix##S##real), TILEBLAS_NVIDIA(prefix##D##real), \
                  TILEBLAS_NVIDIA(prefix##C##complex), TILEBLAS_NVIDIA(prefix##Z##complex))

#define TILEBLAS_CASE(prefix, real, name) \
  [](OperationTag<Operation::name>) { return TILEBLAS_FAMILY(prefix, real, name); }

/// A function from an operation's tag to its family.
#define TILEBLAS_FAMILIES(prefix)                                             \
  (::tileblas::cuda::Overloads{                                               \
      TILEBLAS_CASE(prefix, gemm, gemm), TILEBLAS_CASE(prefix, symm, symm),   \
      TILEBLAS_CASE(prefix, symm, hemm), TILEBLAS_CASE(prefix, syrk, syrk),   \
      TILEBLAS_CASE(prefix, syrk, herk), TILEBLAS_CASE(prefix, syr2k, syr2k), \
      TILEBLAS_CASE(prefix, syr2k, her2k), TILEBLAS_CASE(prefix, trmm, trmm), \
      TILEBLAS_CASE(prefix, trsm, trsm)})

namespace tileblas::cuda {

template <class... Functions>
struct Overloads : Functions... {
  using Functions::operator()...;
};
template <class... Functions>
Overloads(Functions...) -> Overloads<Functions...>;

inline cudaDataType type_of(ConstMatrix x) {
  constexpr std::array types{CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
  return types[static_cast<int>(x.precision)];
}

/// One of our arguments as the parameter that it is passed to. A mismatch does not compile.
template <class Parameter, class Argument>
Parameter as_parameter(Argument argument) {
  if constexpr (std::is_same_v<Argument, Op>) {
    return argument == Op::none        ? CUBLAS_OP_N
           : argument == Op::transpose ? CUBLAS_OP_T
                                       : CUBLAS_OP_C;
  } else if constexpr (std::is_same_v<Argument, Side>) {
    return argument == Side::left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
  } else if constexpr (std::is_same_v<Argument, Uplo>) {
    return argument == Uplo::upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
  } else if constexpr (std::is_same_v<Argument, Diag>) {
    return argument == Diag::unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
  } else if constexpr (std::is_pointer_v<Argument>) {
    return static_cast<Parameter>(const_cast<void*>(static_cast<const void*>(argument)));
  } else if constexpr (std::is_same_v<Argument, Parameter>) {
    return argument;
  } else {
    static_assert(std::is_integral_v<Parameter>);
    return static_cast<Parameter>(argument);  // No side of a matrix here exceeds 32 bits.
  }
}

template <class Status, class... Parameters, class... Arguments>
Status call_function(Status (*function)(Parameters...), Arguments... arguments) {
  return function(as_parameter<Parameters>(arguments)...);
}

template <class Family, class... Arguments>
auto call_family(const Family& family, Precision precision, Arguments... arguments) {
  return with_element_type(precision, [&](auto zero) {
    constexpr auto member = static_cast<std::size_t>(precision_of<decltype(zero)>);
    return call_function(std::get<member>(family), arguments...);
  });
}

/// TRMM is out of place unless b is c. TRSM works in place, on b.
template <class Families, class Handle>
cublasStatus_t call_routine(const Families& families, Handle handle, const Launch& launch) {
  cublasStatus_t status = CUBLAS_STATUS_NOT_SUPPORTED;
  with_blas_arguments(launch, [&](auto operation, auto... arguments) {
    const auto family = families(operation);
    const Matrix& c = launch.c;
    if constexpr (operation() == Operation::trmm) {
      status = call_family(family, c.precision, handle, arguments..., c.data, c.ld);
    } else {
      status = call_family(family, c.precision, handle, arguments...);
    }
  });
  return status;
}

}  // namespace tileblas::cuda
