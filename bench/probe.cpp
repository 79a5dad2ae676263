#include "bench/probe.hpp"

#include <optional>
#include <utility>

namespace tileblas::bench {
namespace {

/// `std::complex`'s own product takes care over infinities, at ten times the cost.
template <class T>
Scalar quick_product(T a, Scalar x) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<double>(a) * x;
  } else {
    return {a.real() * x.real() - a.imag() * x.imag(), a.real() * x.imag() + a.imag() * x.real()};
  }
}

/// With a triangle, only its elements off the diagonal count.
Vector product(Op op, ConstMatrix matrix, const Vector& x, std::optional<Uplo> triangle) {
  const auto rows_of = [&](Index j) {
    return std::pair(triangle == Uplo::lower ? j + 1 : 0,
                     triangle == Uplo::upper ? j : matrix.rows);
  };
  Vector y(op == Op::none ? matrix.rows : matrix.cols);
  with_element_type(matrix.precision, [&](auto zero) {
    const auto column = [&](Index j) {
      return reinterpret_cast<const decltype(zero)*>(matrix.column(j));
    };
    const auto rows = [&](Index begin, Index end) {
      for (Index j = 0; j < matrix.cols; ++j) {
        const auto* const a = column(j);
        const Scalar weight = x[j];
        const Index last = std::min(end, rows_of(j).second);
        for (Index i = std::max(begin, rows_of(j).first); i < last; ++i)
          y[i] += quick_product(a[i], weight);
      }
    };
    const auto columns = [&](Index begin, Index end) {
      // conj(a) * x = conj(a * conj(x))
      const auto conjugated = [op](Scalar z) { return op == Op::adjoint ? std::conj(z) : z; };
      for (Index j = begin; j < end; ++j) {
        const auto* const a = column(j);
        const auto [first, last] = rows_of(j);
        Scalar sum = 0;
        for (Index i = first; i < last; ++i) sum += quick_product(a[i], conjugated(x[i]));
        y[j] = conjugated(sum);
      }
    };
    op == Op::none ? in_parallel(matrix.rows, rows) : in_parallel(matrix.cols, columns);
  });
  return y;
}

Scalar diagonal_element(const Kernel& kernel, ConstMatrix matrix, Index i) {
  const Scalar stored = with_element_type(matrix.precision, [&](auto zero) {
    return Scalar(reinterpret_cast<const decltype(zero)*>(matrix.column(i))[i]);
  });
  if (!is_triangular(kernel.operation))
    return is_hermitian(kernel.operation) ? stored.real() : stored;
  return kernel.diag == Diag::unit ? 1 : kernel.op_a == Op::adjoint ? std::conj(stored) : stored;
}

}  // namespace

double largest(const Vector& x) {
  double size = 0;
  for (const Scalar value : x)
    size = std::abs(value) > size || std::isnan(std::abs(value)) ? std::abs(value) : size;
  return size;
}

Vector plus(Vector x, Scalar factor, const Vector& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] += factor * y[i];
  return x;
}

Vector times(Op op, ConstMatrix matrix, const Vector& x) {
  return product(op, matrix, x, std::nullopt);
}

Vector times_structured(const Kernel& kernel, ConstMatrix matrix, const Vector& x) {
  const auto half = [&](Op op) { return product(op, matrix, x, kernel.uplo); };
  Vector y = is_triangular(kernel.operation)
                 ? half(kernel.op_a)
                 : plus(half(Op::none), 1, half(mirror_op(kernel.operation)));
  for (Index i = 0; i < matrix.rows; ++i) y[i] += diagonal_element(kernel, matrix, i) * x[i];
  return y;
}

}  // namespace tileblas::bench
