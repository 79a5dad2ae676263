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
  Cut* cut;
};

// clang-format off
inline constinit const Routine gemm {{"gemm"},  Operation::gemm,  false, cut_gemm};
inline constinit const Routine gemmt{{"gemmt"}, Operation::gemm,  true,  cut_gemmt};
inline constinit const Routine symm {{"symm"},  Operation::symm,  false, cut_symm};
inline constinit const Routine hemm {{"hemm"},  Operation::hemm,  false, cut_symm};
inline constinit const Routine syrk {{"syrk"},  Operation::syrk,  true,  cut_syrk};
inline constinit const Routine herk {{"herk"},  Operation::herk,  true,  cut_syrk};
inline constinit const Routine syr2k{{"syr2k"}, Operation::syr2k, true,  cut_syr2k};
inline constinit const Routine her2k{{"her2k"}, Operation::her2k, true,  cut_syr2k};
inline constinit const Routine trmm {{"trmm"},  Operation::trmm,  false, cut_trmm};
inline constinit const Routine trsm {{"trsm"},  Operation::trsm,  false, cut_trsm};
// clang-format on

inline constexpr std::array routines{&gemm, &gemmt, &symm,  &hemm, &syrk,
                                     &herk, &syr2k, &her2k, &trmm, &trsm};

}  // namespace tileblas::blas
