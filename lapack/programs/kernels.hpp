// Short ways to write the kernels that LAPACK's programs share.
#pragma once

#include "lapack/programs/strips.hpp"

namespace tileblas::lapack {

/// A triangular matrix as a routine applies it.
struct Triangle {
  Uplo uplo = Uplo::lower;
  Op op = Op::none;
  Diag diag = Diag::non_unit;
};

inline Launch copy(ConstMatrix from, Matrix to) { return {{Operation::copy}, {}, from, to}; }

inline Launch copy_triangle(Uplo uplo, ConstMatrix from, Matrix to,
                            bool has_real_diagonal = false) {
  return {
      {.operation = Operation::copy_triangle, .uplo = uplo, .has_real_diagonal = has_real_diagonal},
      {},
      from,
      to};
}

inline Launch set_diagonal(Scalar value, Matrix c) {
  return {{.operation = Operation::set_diagonal, .alpha = value}, {}, {}, c};
}

/// c -= op(a) * b. With nothing to sum, there is no kernel.
inline Launch subtract_product(Op op, ConstMatrix a, ConstMatrix b, Matrix c) {
  return b.rows == 0 ? Launch{} : Launch{{.op_a = op, .alpha = -1, .beta = 1}, a, b, c};
}

/// c = op(a)^-1 * c, or on the right, c * op(a)^-1
inline Launch solve(Side side, Triangle shape, ConstMatrix a, Matrix c) {
  return {{Operation::trsm, shape.op, Op::none, side, shape.uplo, shape.diag}, a, c, c};
}

/// c = alpha * op(a) * b, or on the right, alpha * b * op(a)
inline Launch multiply(Side side, Triangle shape, Scalar alpha, ConstMatrix a, ConstMatrix b,
                       Matrix c) {
  return {{Operation::trmm, shape.op, Op::none, side, shape.uplo, shape.diag, alpha}, a, b, c};
}

/// In a triangle's strip j, sum += alpha * x * x(j)', where x(j) is the part of strip x that lies
/// beside j's diagonal block.
inline void add_outer_product(const Strips& strips, Uplo uplo, Index j, Scalar alpha, ConstMatrix x,
                              Matrix sum, Launches& launches) {
  const Range on = strips.diagonal(j);
  const Range off = strips.beside(j, uplo);
  const Operation rank_k = is_complex(x.precision) ? Operation::herk : Operation::syrk;
  const Op mirror = mirror_op(rank_k);
  const ConstMatrix x_on = strips.part(x, on);
  const ConstMatrix x_off = strips.part(x, off);
  const bool rows = strips.are_rows();
  const Op first = rows ? mirror : Op::none;
  launches.add({{.operation = rank_k, .op_a = first, .uplo = uplo, .alpha = alpha, .beta = 1},
                x_on,
                x_on,
                strips.part(sum, on)});
  launches.add({{.op_a = first, .op_b = rows ? Op::none : mirror, .alpha = alpha, .beta = 1},
                rows ? x_on : x_off,
                rows ? x_off : x_on,
                strips.part(sum, off)});
}

}  // namespace tileblas::lapack
