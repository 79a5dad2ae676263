// What eigenproblems and the SVD share: the steps around the solver that keep its values right.
#pragma once

#include <memory>

#include "lapack/whole/columns.hpp"

namespace tileblas::lapack {

/// The values of a matrix, as the device finds them: each to within the rounding of the largest.
/// The task is refused where the CPU library would do better than that.
class Spectrum {
 public:
  /// Looks at the scales of a's rows and columns. A positive `tolerance` is the error that the
  /// caller allows in each value.
  Spectrum(Steps& steps, ConstMatrix a, double tolerance = 0);

  /// Runs `syevd` on its c, or `gesdd` on its a, which must have the values of the matrix above and
  /// is destroyed. They end up in LAPACK's order.
  void solve(Matrix input, const Launch& solver) const;

  /// For values that come from another solver: judges their magnitudes, when the task runs.
  std::function<std::optional<Refusal>(std::span<const double>)> judge_of_values() const;

 private:
  struct Facts;

  Steps& steps_;
  std::shared_ptr<Facts> facts_;
};

}  // namespace tileblas::lapack
