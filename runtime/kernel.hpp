#pragma once

#include "runtime/matrix.hpp"

namespace tileblas {

enum class Routine : std::uint8_t { gemm, gemmt, symm, hemm, syrk, herk, syr2k, her2k, trmm, trsm };

enum class Side : std::uint8_t { left, right };
enum class Uplo : std::uint8_t { upper, lower };
enum class Diag : std::uint8_t { non_unit, unit };

constexpr char letter(Side side) { return "LR"[static_cast<int>(side)]; }
constexpr char letter(Uplo uplo) { return "UL"[static_cast<int>(uplo)]; }
constexpr char letter(Diag diag) { return "NU"[static_cast<int>(diag)]; }

constexpr bool is_hermitian(Routine routine) {
  return routine == Routine::hemm || routine == Routine::herk || routine == Routine::her2k;
}
/// What turns one triangle of a symmetric or Hermitian matrix into the other.
constexpr Op mirror_op(Routine routine) {
  return is_hermitian(routine) ? Op::adjoint : Op::transpose;
}
constexpr bool is_triangular(Routine routine) { return routine >= Routine::trmm; }
constexpr bool has_side(Routine routine) {
  return routine == Routine::symm || routine == Routine::hemm || is_triangular(routine);
}
/// Whether only one triangle of the output is computed.
constexpr bool fills_triangle(Routine routine) {
  return routine != Routine::gemm && !has_side(routine);
}

/// A level-3 operation on a, b and c, as the BLAS defines it. With beta = 0, c is not read. The two
/// triangular ones are out of place, so that no kernel writes its inputs:
///
///   trmm   c = alpha * op_a(a) * b
///   trsm   c = op_a(a)^-1 * (alpha * b + beta * c), where beta is 0 or 1
///
/// On the right side, a multiplies from the right. SYRK and HERK do not use b.
struct Kernel {
  Routine routine = Routine::gemm;
  Op op_a = Op::none;
  Op op_b = Op::none;
  Side side = Side::left;
  Uplo uplo = Uplo::upper;
  Diag diag = Diag::non_unit;
  Scalar alpha = 1;
  Scalar beta = 0;

  friend bool operator==(const Kernel&, const Kernel&) = default;
};

/// A kernel and the memory that it works on.
struct Launch {
  Kernel kernel;
  ConstMatrix a;  ///< As stored, before `op_a`; likewise `b`.
  ConstMatrix b;
  Matrix c;

  /// The inner dimension of the product.
  Index depth() const { return kernel.op_a == Op::none ? a.cols : a.rows; }

  /// To leading order, for each of the rows x columns x depth products.
  int flops_per_product() const {
    const Routine routine = kernel.routine;
    const bool is_rank_2k = routine == Routine::syr2k || routine == Routine::her2k;
    const bool is_halved = is_triangular(routine) || (fills_triangle(routine) && !is_rank_2k);
    return (is_complex(c.precision) ? 4 : 1) * (is_halved ? 1 : 2);
  }

  double flops() const {
    return flops_per_product() * static_cast<double>(c.rows) * static_cast<double>(c.cols) *
           static_cast<double>(depth());
  }
};

/// Kernels on one lane run in order. A second lane fills the gaps that the first leaves.
inline constexpr int compute_lanes = 2;

/// Runs a kernel on host memory and returns when it is done.
using CpuKernel = void (*)(const Launch&);

}  // namespace tileblas
