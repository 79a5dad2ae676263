// What a device can do. These are not the public routines: GEMMT, for one, has no kernel.
#pragma once

#include <optional>
#include <string_view>

#include "runtime/matrix.hpp"

namespace tileblas {

/// An operation on a, b and c. Those of level 3 are as the BLAS defines them: with beta = 0, c is
/// not read, and SYRK and HERK do not use b. The two triangular ones work in place only if b is c,
/// and alpha is then 1. On the right side, a multiplies from the right.
///
///   trmm            c = alpha * op_a(a) * b
///   trsm            c = op_a(a)^-1 * (alpha * b + beta * c), where beta is 0 or 1
///
/// gemv, symv, hemv and trsv are gemm, symm, hemm and trsm from the left, for a c of one column.
/// They read a just once. symv is real, and trsv in place.
///
/// Libraries multiply by the zeros beside a triangle, so an Inf or a NaN can spoil elements that do
/// not depend on it. These compute what is not finite again, from the triangle alone.
///
///   redo_trmm       after that trmm, where b is not c
///   redo_inverse    after a trsm from the right that made c = a^-1 from the identity
///
/// These serve LAPACK. A pivot counts from 1 at the top of c, and one that is out of range
/// swaps nothing.
///
///   copy            c = b
///   copy_triangle   c = the `uplo` triangle of b, with its `diag`, and zeros elsewhere
///   transpose       c = op_b(b), where that is a transpose or an adjoint
///   set_diagonal    c = alpha * I, where alpha is 0 or 1
///   swap_rows       swaps each row i of c, in turn, with the row that note i names
///   unswap_rows     undoes that
///   getrf           factors c in place, and notes the pivots; it needs room for twice as many
///   potrf           factors the `uplo` triangle of c in place, and notes LAPACK's `info`
///
/// These serve whole tasks, and their checks.
///
///   mirror          makes c equal to op_a(c), from its `uplo` triangle
///   scale_rows      multiplies row i of c by op_a(value i); the values may be real
///   randomise       fills c with numbers in (-1, 1), which are the same on every run
///   measure_columns c = a `portable::Column` for each column of a, or of a - b if there is a b
///   measure_rows    c = the size of each row of a, with each column divided by its own size; the
///                   `values` are those `Column`s, and c has doubles
///   add_noise       changes the last bits of c as the `Column`s in `values` say. If `uplo` is
///                   lower, only below the diagonal, in every column with two nonzeros off it
///
/// These work with a factorisation P * L * D * L^T * P^T of `sytrf`'s. `values` has its `Note`s:
/// the row that each row was swapped with, negated for the row that ends a 2 x 2 block of D.
///
///   unfold          makes the factors in c into L, by applying later swaps to earlier columns
///   permute         c = op_a(P) * c
///   multiply_by_d   c = D * c, where a holds the factors
///   divide_by_d     c = D^-1 * c
///
/// These are LAPACK's routines too, and note its `info`. Q is a product of reflectors, with their
/// scalar factors in `values`.
///
///   geqrf           factors c in place
///   ormqr           c = op_a(Q) * c, or c * op_a(Q), where a holds the reflectors
///   syevd           `values` = the eigenvalues of the `uplo` triangle of c, and c = the vectors
///   gesdd           a = c * diag(values) * right_vectors, for a square a
///   geev            `values` and `right_vectors` = those of c, which is left in its Schur form.
///                   For a real c, all the imaginary parts follow the real ones.
///   sytrf           factors the `uplo` triangle of c in place; `values` = the pivots, as `Note`s
///   gebal           balances c; `values` = SCALE, and it notes ILO and IHI. Only a CPU runs it.
///
/// And these make a GEMM from integer products, on the memory in `EmulationMemory`.
///
///   pack            c = the planes of the rows of op_a(a)
///   quick_guard     accepts a GEMM whose operands are packed, or leaves it undecided
///   guard           accepts or refuses it
///   emulated_gemm   that GEMM, where beta is 0 or 1
enum class Operation : std::uint8_t {
  gemm,
  symm,
  hemm,
  syrk,
  herk,
  syr2k,
  her2k,
  trmm,
  trsm,
  gemv,
  symv,
  hemv,
  trsv,
  copy,
  copy_triangle,
  transpose,
  set_diagonal,
  swap_rows,
  unswap_rows,
  mirror,
  scale_rows,
  randomise,
  add_noise,
  measure_columns,
  measure_rows,
  redo_trmm,
  redo_inverse,
  unfold,
  permute,
  multiply_by_d,
  divide_by_d,
  gebal,
  getrf,
  potrf,
  geqrf,
  ormqr,
  syevd,
  gesdd,
  geev,
  sytrf,
  pack,
  quick_guard,
  guard,
  emulated_gemm,
};

/// The operations that a GPU runs with cuSOLVER. No switch over these has a default, so the
/// compiler names every place that a new one needs.
enum class SolverKernel : std::uint8_t { potrf, geqrf, ormqr, syevd, gesdd, geev, sytrf };

constexpr std::optional<SolverKernel> solver_kernel_of(Operation operation) {
  switch (operation) {
    case Operation::potrf: return SolverKernel::potrf;
    case Operation::geqrf: return SolverKernel::geqrf;
    case Operation::ormqr: return SolverKernel::ormqr;
    case Operation::syevd: return SolverKernel::syevd;
    case Operation::gesdd: return SolverKernel::gesdd;
    case Operation::geev: return SolverKernel::geev;
    case Operation::sytrf: return SolverKernel::sytrf;
    default: return std::nullopt;
  }
}

constexpr std::string_view name_of(Operation operation, Precision precision) {
  switch (operation) {
    case Operation::gemm: return "gemm";
    case Operation::symm: return "symm";
    case Operation::hemm: return "hemm";
    case Operation::syrk: return "syrk";
    case Operation::herk: return "herk";
    case Operation::syr2k: return "syr2k";
    case Operation::her2k: return "her2k";
    case Operation::trmm:
    case Operation::redo_trmm: return "trmm";
    case Operation::trsm:
    case Operation::redo_inverse: return "trsm";
    case Operation::gemv: return "gemv";
    case Operation::symv: return "symv";
    case Operation::hemv: return "hemv";
    case Operation::trsv: return "trsv";
    case Operation::mirror:
    case Operation::copy:
    case Operation::copy_triangle:
    case Operation::transpose: return "lacpy";
    case Operation::set_diagonal: return "laset";
    case Operation::unfold: return "syconv";
    case Operation::permute:
    case Operation::swap_rows:
    case Operation::unswap_rows: return "laswp";
    case Operation::multiply_by_d:
    case Operation::divide_by_d:
    case Operation::scale_rows: return "lascl";
    case Operation::randomise:
    case Operation::add_noise: return "larnv";
    case Operation::measure_columns:
    case Operation::measure_rows: return "geequ";
    case Operation::getrf: return "getrf";
    case Operation::potrf: return "potrf";
    case Operation::geqrf: return "geqrf";
    case Operation::ormqr: return is_complex(precision) ? "unmqr" : "ormqr";
    case Operation::syevd: return is_complex(precision) ? "heevd" : "syevd";
    case Operation::gesdd: return "gesdd";
    case Operation::geev: return "geev";
    case Operation::sytrf: return "sytrf";
    case Operation::gebal: return "gebal";
    case Operation::pack: return "pack";
    case Operation::quick_guard:
    case Operation::guard: return "guard";
    case Operation::emulated_gemm: return "gemm_int8";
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
constexpr bool needs_solver(Operation operation) { return solver_kernel_of(operation).has_value(); }
/// Whether a CPU runs it with LAPACK.
constexpr bool is_of_lapack(Operation operation) {
  return operation == Operation::getrf || operation == Operation::gebal || needs_solver(operation);
}
constexpr bool is_guard(Operation operation) {
  return operation == Operation::quick_guard || operation == Operation::guard;
}
constexpr bool is_emulation(Operation operation) {
  return operation == Operation::pack || is_guard(operation) ||
         operation == Operation::emulated_gemm;
}
constexpr bool has_side(Operation operation) {
  return operation == Operation::symm || operation == Operation::hemm || is_triangular(operation);
}
/// What turns one triangle of a symmetric or Hermitian matrix into the other.
constexpr Op mirror_op(Operation operation) {
  return is_hermitian(operation) ? Op::adjoint : Op::transpose;
}

}  // namespace tileblas
