// What the QR routines share with the SVD.
#pragma once

#include "lapack/reader.hpp"
#include "lapack/whole/steps.hpp"

namespace tileblas::lapack {

/// Q and R, as GEQRF leaves them.
struct Qr {
  Matrix factors;
  Matrix tau;

  /// Factors x in place.
  static Qr of(Steps& steps, Matrix x);

  /// Only of a tall matrix. There are reflectors below its diagonal.
  Matrix r() const { return factors.block(0, 0, factors.cols, factors.cols); }
  /// The same, with zeros in their place.
  Matrix copy_r(Steps& steps) const;
  void apply_q(Steps& steps, Op op, Matrix x, Side side = Side::left) const;
};

inline bool is_wide(ConstMatrix x) { return x.rows < x.cols; }

/// A, or its adjoint if A is wide.
Matrix upload_as_tall(Steps& steps, ConstMatrix a);

/// The first `rows` of B, with zeros below them to make room for a longer solution.
Matrix upload_right_hand_sides(Steps& steps, ConstMatrix b, Index rows);

/// From M to LDB of a least-squares problem, whose B has room for the solution too.
Reader& read_system(Reader& in);

/// LAPACK's least squares succeed with an A of zeros, and set B to zero.
bool has_nonzero_matrix(const Call& call);
bool clears_b_if_zero(const Call& call);

}  // namespace tileblas::lapack
