#pragma once

#include "lapack/whole/steps.hpp"

namespace tileblas::lapack {

/// Visits the blocks of D in the order in which SYTRF makes them, with the first row and the last
/// of each. False, at once, for pivots that SYTRF could not have given.
bool for_each_block(const auto& pivots, Index n, Uplo uplo, auto visit) {
  const Index step = uplo == Uplo::lower ? 1 : -1;
  for (Index first = step > 0 ? 0 : n - 1; first >= 0 && first < n;) {
    const Index pivot = pivots[first], last = pivot < 0 ? first + step : first;
    if (pivot < -n || pivot > n || pivot == 0 || last < 0 || last >= n || pivots[last] != pivot)
      return false;
    if ((std::abs(pivot) - 1 - last) * step < 0) return false;
    visit(first, last);
    first = last + step;
  }
  return true;
}

/// Applies SYTRF's factorisation A = P * L * D * L^T * P^T, with our own kernels and the BLAS
/// alone. So it can check the solver's. L stands for U in an upper triangle.
class Ldl {
 public:
  /// Both are as LAPACK stores them, and stay so. The pivots are `Note`s.
  Ldl(Steps& steps, Uplo uplo, ConstMatrix factors, Matrix pivots);

  /// x = A * x
  void multiply(Matrix x) const;
  /// x = A^-1 * x
  void solve(Matrix x) const;
  /// x = (L * D * L^T)^-1 * x
  void solve_without_pivots(Matrix x) const;

 private:
  void run(Operation operation, Op op, ConstMatrix a, Matrix x) const;

  Steps& steps_;
  Uplo uplo_;
  ConstMatrix factors_;
  Matrix l_;
  Matrix swaps_;
};

}  // namespace tileblas::lapack
