// The kernels that work element by element. `runtime/kernel.hpp` says what each computes.
#pragma once

#include "runtime/portable/numbers.hpp"

namespace tileblas::portable {

/// What is known of a column of a matrix.
struct Column {
  // From `measure_columns`.
  double size;         ///< Of the largest real or imaginary part; Inf or NaN if there is one.
  double diagonal[2];  ///< The parts of its element on the diagonal.
  int first;           ///< The first and the last row with a nonzero, apart from the diagonal.
  int last;            ///< -1 if there is none.

  // For `add_noise`.
  double least_noise;  ///< For zeros too, where row i also has some. Only in a square matrix.
  double factor;       ///< A power of two, by which the column is multiplied first.
  Int64 reach;         ///< Elements (i, j) and (j, i) get noise if j + 1 < i <= the reach of j.
};

struct ElementArgs {
  enum class Kind : std::uint8_t {
    mirror,
    scale_rows,
    randomise,
    add_noise,
    measure_columns,
    measure_rows,
    redo_trmm,
    redo_inverse,
    unfold,
    permute,
    multiply_by_d,
    divide_by_d,
  };

  Kind kind;
  Array a;
  Array b;
  Array c;
  Array values;
  double alpha[2];
  bool is_upper;
  bool is_left;
  bool has_unit_diagonal;
  bool transposes;
  bool conjugates;
};

}  // namespace tileblas::portable
