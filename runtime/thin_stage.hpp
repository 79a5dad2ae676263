// A call that applies one large matrix to a few vectors, as the steps of an iteration do.
#pragma once

#include <functional>
#include <vector>

#include "runtime/program.hpp"

namespace tileblas {

/// A matrix of the caller's with any strides, which are in elements and may be negative.
struct Vectors {
  std::byte* data = nullptr;  ///< The first element.
  Precision precision = Precision::d;
  Index rows = 0;
  Index cols = 0;
  Index row_step = 1;
  Index col_step = 0;
  bool is_conjugated = false;

  /// op(stored)
  static Vectors of(ConstMatrix stored, Op op = Op::none);

  Vectors columns(Index first, Index count) const;
  /// Their shape as a device stores it, at `address`.
  Matrix dense(std::byte* address) const;
  void copy_to(Matrix dense) const;
  /// Sets them to values + beta * themselves. With beta = 0 they are not read.
  void update(ConstMatrix values, Scalar beta) const;
};

/// y = kernel(a, x) + beta * y, for a product. For a solve, y is x, and each kernel is applied in
/// turn. The matrix is the kernels' `a` on either side, and they ignore their own beta.
struct ThinStage {
  ConstMatrix a;
  std::vector<Kernel> kernels;  ///< A GEMM, SYMM or HEMM; or TRSMs from the left; or none.
  Vectors x;
  Vectors y;
  Scalar beta = 0;
  /// Row swaps, which come before the solves, or are undone after those of a transpose.
  std::vector<Note> pivots;
  std::function<void()> finish = [] {};  ///< Writes what else the call returns.

  /// Whether so many vectors are few for that matrix, and every size suits a 32-bit library.
  static bool suits(ConstMatrix a, Index vectors);

  bool is_solve() const { return !kernels.empty() && is_triangular(kernels.front().operation); }
};

/// What one kernel of a thin stage does with a range of the matrix's columns.
struct Share {
  Launches launches;
  Block written;  ///< Of the output. Products add up over the ranges, and a solve is in place.

  /// `part` holds those columns. A solve works on `out` alone.
  static Share of(const Kernel& kernel, ConstMatrix part, Range columns, Matrix in, Matrix out);
};

/// Whether a solve takes the matrix's columns from the first to the last.
inline bool goes_forward(const Kernel& solve) {
  return (solve.uplo == Uplo::lower) == (solve.op_a == Op::none);
}

}  // namespace tileblas
