#pragma once

#include <memory>
#include <vector>

#include "lapack/whole/steps.hpp"

namespace tileblas::lapack {

/// GEBAL's similarity, which isolates eigenvalues by swaps, and gives each other row about the norm
/// of its column. Most dense matrices need neither. For the others, the CPU library's GEBAL does
/// it.
class Balance {
 public:
  /// Adds the step that balances the device's copy of the call's A, and finds the rest.
  static std::shared_ptr<const Balance> of(Steps& steps, const Call& call, Matrix a);

  Range core;                    ///< The rows that are not isolated.
  std::vector<double> scale;     ///< LAPACK's SCALE: a factor in the core, and else a row, from 1.
  std::vector<Scalar> diagonal;  ///< Of the balanced matrix, as are the norms.
  double one_norm = 0;
  double frobenius_norm = 0;

  /// Makes an eigenvector of the balanced matrix into one of A.
  void undo(std::span<Scalar> vector) const;

 private:
  /// Returns whether GEBAL would leave it as it is.
  bool measure(ConstMatrix a);
  std::optional<Refusal> run_gebal(Matrix a, CpuKernel cpu);
};

}  // namespace tileblas::lapack
