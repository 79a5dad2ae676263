// Our own kernel for a small triangle, on which cuBLAS's TRSM is several times slower. nvcc
// compiles this, so it keeps to plain types.
#pragma once

#include <cuda_runtime_api.h>

#include "runtime/portable/element_args.hpp"

namespace tileblas::cuda {

inline constexpr int largest_triangle = 128;

/// Whether substitution runs backwards, as it does for an upper triangle on the left.
inline bool begins_with_last_unknown(const portable::ElementArgs& args) {
  return (args.is_upper != args.transposes) == args.is_left;
}

/// Any form of TRSM on x, as a lower triangle on the left: unknown i needs those before it.
class TriangularSystem {
 public:
  /// For the triangle a and the right-hand sides c.
  explicit TriangularSystem(const portable::ElementArgs& args)
      : a(args.a),
        x(args.c),
        order(static_cast<int>(a.rows)),
        right_hand_sides(args.is_left ? x.cols : x.rows),
        has_unit_diagonal(args.has_unit_diagonal),
        conjugates(args.conjugates),
        of_a_(args.is_left != args.transposes ? Strides{1, a.ld} : Strides{a.ld, 1}),
        of_x_(args.is_left ? Strides{1, x.ld} : Strides{x.ld, 1}) {
    if (!begins_with_last_unknown(args)) return;
    of_a_ = {-of_a_.row, -of_a_.col, of_a_(order - 1, order - 1)};
    of_x_ = {-of_x_.row, of_x_.col, of_x_(order - 1, 0)};
  }

  /// Not yet conjugated.
  template <class T>
  TILEBLAS_PORTABLE T coefficient(int i, int k) const {
    return a.at<T>(of_a_(i, k));
  }
  template <class T>
  TILEBLAS_PORTABLE T& unknown(int i, portable::Int64 rhs) const {
    return x.at<T>(of_x_(i, rhs));
  }

  portable::Array a;
  portable::Array x;
  int order;
  portable::Int64 right_hand_sides;
  bool has_unit_diagonal;
  bool conjugates;

 private:
  struct Strides {
    portable::Int64 row;
    portable::Int64 col;
    portable::Int64 start = 0;

    TILEBLAS_PORTABLE portable::Int64 operator()(portable::Int64 i, portable::Int64 j) const {
      return start + i * row + j * col;
    }
  };

  Strides of_a_;
  Strides of_x_;
};

/// Overwrites the right-hand sides with their solutions, by substitution.
cudaError_t solve_triangle(cudaStream_t stream, const TriangularSystem& system);

}  // namespace tileblas::cuda
