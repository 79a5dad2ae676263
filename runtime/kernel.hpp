#pragma once

#include <string_view>

#include "runtime/matrix.hpp"

namespace tileblas {

/// What a device can do to tiles. These are not the public routines: GEMMT, for one, has no kernel.
enum class Operation : std::uint8_t { gemm, symm, hemm, syrk, herk, syr2k, her2k, trmm, trsm };

enum class Side : std::uint8_t { left, right };
enum class Uplo : std::uint8_t { upper, lower };
enum class Diag : std::uint8_t { non_unit, unit };

constexpr char letter(Side side) { return "LR"[static_cast<int>(side)]; }
constexpr char letter(Uplo uplo) { return "UL"[static_cast<int>(uplo)]; }
constexpr char letter(Diag diag) { return "NU"[static_cast<int>(diag)]; }

constexpr std::string_view name_of(Operation operation) {
  switch (operation) {
    case Operation::gemm: return "gemm";
    case Operation::symm: return "symm";
    case Operation::hemm: return "hemm";
    case Operation::syrk: return "syrk";
    case Operation::herk: return "herk";
    case Operation::syr2k: return "syr2k";
    case Operation::her2k: return "her2k";
    case Operation::trmm: return "trmm";
    case Operation::trsm: return "trsm";
  }
  return {};
}

constexpr bool is_hermitian(Operation operation) {
  using enum Operation;
  return operation == hemm || operation == herk || operation == her2k;
}
constexpr bool is_triangular(Operation operation) {
  return operation == Operation::trmm || operation == Operation::trsm;
}
constexpr bool is_rank_k(Operation operation) {
  return operation == Operation::syrk || operation == Operation::herk;
}
constexpr bool has_side(Operation operation) {
  return operation == Operation::symm || operation == Operation::hemm || is_triangular(operation);
}
/// What turns one triangle of a symmetric or Hermitian matrix into the other.
constexpr Op mirror_op(Operation operation) {
  return is_hermitian(operation) ? Op::adjoint : Op::transpose;
}

/// A level-3 operation on a, b and c, as the BLAS defines it. With beta = 0, c is not read. The two
/// triangular ones are out of place, so that no kernel writes its inputs:
///
///   trmm   c = alpha * op_a(a) * b
///   trsm   c = op_a(a)^-1 * (alpha * b + beta * c), where beta is 0 or 1
///
/// On the right side, a multiplies from the right. SYRK and HERK do not use b.
struct Kernel {
  Operation operation = Operation::gemm;
  Op op_a = Op::none;
  Op op_b = Op::none;
  Side side = Side::left;
  Uplo uplo = Uplo::upper;
  Diag diag = Diag::non_unit;
  Scalar alpha = 1;
  Scalar beta = 0;

  friend bool operator==(const Kernel&, const Kernel&) = default;
};

struct Launch;

/// Runs a kernel on host memory and returns when it is done. It does not throw.
struct CpuKernel {
  void (*function)(const Launch&, const void* library) = nullptr;
  const void* library = nullptr;

  void operator()(const Launch& launch) const { function(launch, library); }
};

/// A kernel and the memory that it works on.
struct Launch {
  Kernel kernel;
  ConstMatrix a;  ///< As stored, before `op_a`; likewise `b`.
  ConstMatrix b;
  Matrix c;
  CpuKernel on_cpu;  ///< For a device that has no kernels of its own.

  /// The inner dimension of the product.
  Index depth() const { return kernel.op_a == Op::none ? a.cols : a.rows; }

  /// To leading order.
  double flops() const {
    const bool is_halved = is_triangular(kernel.operation) || is_rank_k(kernel.operation);
    return (is_complex(c.precision) ? 4 : 1) * (is_halved ? 1 : 2) * static_cast<double>(c.rows) *
           static_cast<double>(c.cols) * static_cast<double>(depth());
  }
};

/// Kernels on one lane run in order. A second lane fills the gaps that the first leaves.
inline constexpr int compute_lanes = 2;

}  // namespace tileblas
