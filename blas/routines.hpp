// The BLAS routines.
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

#define BLAS(precisions, name, List, kernel, cut, fills_triangle, flops) \
  inline constinit const Routine name{{#name}, Operation::kernel, fills_triangle, flops, cut};
#define BLAS_2(precisions, name, List, kernel, flops) \
  inline constinit const Routine name{                \
      {#name, Api::blas, #name, {}, true}, Operation::kernel, false, flops};
#define BLAS_1(precisions, name, List) BLAS_2(precisions, name, List, copy, 0)
#include "routines.def"

inline constexpr std::array level_2_routines{
#define BLAS_2(precisions, name, ...) &name,
#include "routines.def"
};

/// Of level 3.
inline constexpr std::array routines{
#define BLAS(precisions, name, ...) &name,
#include "routines.def"
};

}  // namespace tileblas::blas
