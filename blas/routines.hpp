// The level-3 routines.
#pragma once

#include <array>

#include "blas/programs/programs.hpp"
#include "frontend/description.hpp"

namespace tileblas::blas {

struct Routine : PublicRoutine {
  /// The kernel that has this routine's operands and flags.
  Operation operation;
  /// Whether only one triangle of the output is computed.
  bool fills_triangle;
  /// For each of the m x n x k products, in real arithmetic.
  double flops;
  Cut* cut;
};

// clang-format off
inline constinit const Routine gemm {{"gemm"},  Operation::gemm,  false, 2, cut_gemm};
inline constinit const Routine gemmt{{"gemmt"}, Operation::gemm,  true,  1, cut_gemmt};
inline constinit const Routine symm {{"symm"},  Operation::symm,  false, 2, cut_symm};
inline constinit const Routine hemm {{"hemm"},  Operation::hemm,  false, 2, cut_symm};
inline constinit const Routine syrk {{"syrk"},  Operation::syrk,  true,  1, cut_syrk};
inline constinit const Routine herk {{"herk"},  Operation::herk,  true,  1, cut_syrk};
inline constinit const Routine syr2k{{"syr2k"}, Operation::syr2k, true,  2, cut_syr2k};
inline constinit const Routine her2k{{"her2k"}, Operation::her2k, true,  2, cut_syr2k};
inline constinit const Routine trmm {{"trmm"},  Operation::trmm,  false, 1, cut_trmm};
inline constinit const Routine trsm {{"trsm"},  Operation::trsm,  false, 1, cut_trsm};
// clang-format on

inline constexpr std::array routines{&gemm, &gemmt, &symm,  &hemm, &syrk,
                                     &herk, &syr2k, &her2k, &trmm, &trsm};

}  // namespace tileblas::blas
