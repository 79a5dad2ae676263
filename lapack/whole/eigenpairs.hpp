// How GEEV stores its results. A real matrix has its conjugate values side by side, and their one
// complex vector in those two columns.
#pragma once

#include "lapack/whole/steps.hpp"

namespace tileblas::lapack {

/// From the `values` of the kernel.
inline std::vector<Scalar> eigenvalues_in(ConstMatrix stored) {
  const bool is_real = !is_complex(stored.precision);
  std::vector<Scalar> values(is_real ? stored.rows / 2 : stored.rows);
  for (Index j = 0, n = std::ssize(values); j < n; ++j)
    values[j] = is_real ? Scalar(real_at(stored, j), real_at(stored, n + j)) : scalar_at(stored, j);
  return values;
}

/// The columns that the vector of a value takes, if that is not the second of a pair.
inline Index columns_for(Scalar value, Precision precision) {
  return !is_complex(precision) && value.imag() != 0 ? 2 : 1;
}

}  // namespace tileblas::lapack
