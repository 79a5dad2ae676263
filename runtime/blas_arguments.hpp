// The standard argument list of each operation, which Fortran, cuBLAS and cuBLASXt all follow.
#pragma once

#include <type_traits>

#include "runtime/kernel.hpp"

namespace tileblas {

template <Operation operation>
using OperationTag = std::integral_constant<Operation, operation>;

/// Calls `visit(OperationTag<...>(), arguments...)`. Flags are enums, sizes are `Index`, and
/// scalars are pointers to the element type, or to its real part where the routine takes just that.
/// TRMM and TRSM get the standard's in-place list, with b as their matrix.
template <class Visit>
void with_blas_arguments(const Launch& launch, Visit visit) {
  with_element_type(launch.c.precision, [&](auto zero) {
    using enum Operation;
    const Kernel& kernel = launch.kernel;
    const ConstMatrix &a = launch.a, &b = launch.b;
    const Matrix& c = launch.c;
    const Index m = c.rows, n = c.cols, k = launch.depth();
    // cuBLAS's complex types are aligned more strictly than std::complex.
    alignas(16) const auto alpha = scalar_as<decltype(zero)>(kernel.alpha);
    alignas(16) const auto beta = scalar_as<decltype(zero)>(kernel.beta);
    const auto real_alpha = std::real(alpha), real_beta = std::real(beta);

    const auto product = [&](auto tag, const auto* keep, auto... shape) {
      visit(tag, shape..., &alpha, a.data, a.ld, b.data, b.ld, keep, c.data, c.ld);
    };
    const auto rank_k = [&](auto tag, const auto* factor, const auto* keep) {
      visit(tag, kernel.uplo, kernel.op_a, n, k, factor, a.data, a.ld, keep, c.data, c.ld);
    };
    const auto triangular = [&](auto tag) {
      visit(tag, kernel.side, kernel.uplo, kernel.op_a, kernel.diag, m, n, &alpha, a.data, a.ld,
            b.data, b.ld);
    };
    switch (kernel.operation) {
      case gemm: return product(OperationTag<gemm>(), &beta, kernel.op_a, kernel.op_b, m, n, k);
      case symm: return product(OperationTag<symm>(), &beta, kernel.side, kernel.uplo, m, n);
      case hemm: return product(OperationTag<hemm>(), &beta, kernel.side, kernel.uplo, m, n);
      case syrk: return rank_k(OperationTag<syrk>(), &alpha, &beta);
      case herk: return rank_k(OperationTag<herk>(), &real_alpha, &real_beta);
      case syr2k: return product(OperationTag<syr2k>(), &beta, kernel.uplo, kernel.op_a, n, k);
      case her2k: return product(OperationTag<her2k>(), &real_beta, kernel.uplo, kernel.op_a, n, k);
      case trmm: return triangular(OperationTag<trmm>());
      case trsm: return triangular(OperationTag<trsm>());
      default: return;  // It is not of level 3.
    }
  });
}

/// The same for the kernels of level 2. False for any other.
template <class Visit>
bool with_level_2_arguments(const Launch& launch, Visit visit) {
  return with_element_type(launch.c.precision, [&](auto zero) {
    using enum Operation;
    const Kernel& kernel = launch.kernel;
    const ConstMatrix& a = launch.a;
    constexpr Index step = 1;
    alignas(16) const auto alpha = scalar_as<decltype(zero)>(kernel.alpha);
    alignas(16) const auto beta = scalar_as<decltype(zero)>(kernel.beta);
    const auto product = [&](auto tag, auto... shape) {
      visit(tag, shape..., &alpha, a.data, a.ld, launch.b.data, step, &beta, launch.c.data, step);
    };
    switch (kernel.operation) {
      case gemv: product(OperationTag<gemv>(), kernel.op_a, a.rows, a.cols); break;
      case symv: product(OperationTag<symv>(), kernel.uplo, a.rows); break;
      case hemv: product(OperationTag<hemv>(), kernel.uplo, a.rows); break;
      case trsv:
        visit(OperationTag<trsv>(), kernel.uplo, kernel.op_a, kernel.diag, a.rows, a.data, a.ld,
              launch.c.data, step);
        break;
      default: return false;
    }
    return true;
  });
}

}  // namespace tileblas
