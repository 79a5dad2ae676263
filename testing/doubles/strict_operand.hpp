// Matrices in the double's device memory, read and written as complex doubles.
#pragma once

#include <cublas_v2.h>

#include <complex>
#include <functional>

#include "testing/doubles/strict_cuda_calls.hpp"

namespace strict_cuda {

using Wide = std::complex<double>;
using Element = std::function<Wide(long row, long col)>;

template <class T>
constexpr bool is_single = std::is_same_v<T, float> || std::is_same_v<T, cuComplex>;

template <class T>
Wide widen(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return x;
  } else {
    return {x.x, x.y};
  }
}

template <class T>
T narrow(Wide x) {
  using Real = std::conditional_t<is_single<T>, float, double>;
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<Real>(x.real());
  } else {
    return {static_cast<Real>(x.real()), static_cast<Real>(x.imag())};
  }
}

template <class T>
struct Operand {
  const T* address;
  long rows;  ///< After `op`; likewise `cols`.
  long cols;
  long ld;
  cublasOperation_t op = CUBLAS_OP_N;

  T* data(const Object& context) const {
    const long height = op == CUBLAS_OP_N ? rows : cols;
    const long width = op == CUBLAS_OP_N ? cols : rows;
    require(ld >= height, "a leading dimension is too small");
    return reinterpret_cast<T*>(
        locate(Kind::device_memory, address, ((width - 1) * ld + height) * sizeof(T), context));
  }

  Element in(const Object& context) const {
    return [*this, x = data(context)](long i, long j) {
      const Wide value = widen(op == CUBLAS_OP_N ? x[i + j * ld] : x[j + i * ld]);
      return op == CUBLAS_OP_C ? std::conj(value) : value;
    };
  }
};

}  // namespace strict_cuda
