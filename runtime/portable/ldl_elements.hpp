// The kernels that work with SYTRF's factors. `runtime/operation.hpp` says what each computes.
#pragma once

#include "runtime/portable/element_args.hpp"

namespace tileblas::portable {

/// Rows are eliminated from the top in a lower triangle, and from the bottom in an upper one.
struct WithPivots : ElementArgs {
  TILEBLAS_PORTABLE Int64 step() const { return is_upper ? -1 : 1; }
  TILEBLAS_PORTABLE bool has_row(Int64 i) const { return i >= 0 && i < c.rows; }
  TILEBLAS_PORTABLE bool ends_a_block(Int64 i) const { return has_row(i) && values.at<int>(i) < 0; }

  /// Makes the swaps of the rows from `first` on, in one column.
  template <class T>
  TILEBLAS_PORTABLE void swap(Int64 j, Int64 first, Int64 direction) const {
    for (Int64 i = first; has_row(i); i += direction) {
      const int pivot = values.at<int>(i);
      const Int64 other = (pivot < 0 ? -pivot : pivot) - 1;
      if (other == i) continue;
      const T kept = c.at<T>(i, j);
      c.at<T>(i, j) = c.at<T>(other, j);
      c.at<T>(other, j) = kept;
    }
  }
};

template <class T>
struct Unfold : WithPivots {
  TILEBLAS_PORTABLE void operator()(Int64 j, Int64 /*y*/) const {
    Int64 next = j + step();
    if (ends_a_block(next)) c.at<T>(next, j) = T{}, next += step();  // That element is D's.
    swap<T>(j, next, step());
  }
};

template <class T>
struct Permute : WithPivots {
  TILEBLAS_PORTABLE void operator()(Int64 j, Int64 /*y*/) const {
    transposes != is_upper ? swap<T>(j, 0, 1) : swap<T>(j, c.rows - 1, -1);
  }
};

template <class T, bool divides>
struct ApplyD : WithPivots {
  TILEBLAS_PORTABLE void operator()(Int64 i, Int64 j) const {
    if (ends_a_block(i)) return;  // The block's first row does both.
    const Int64 k = i + step();
    const T x = c.at<T>(i, j), first = a.at<T>(i, i);
    if (!ends_a_block(k)) {
      c.at<T>(i, j) = divides ? x / first : x * first;
      return;
    }
    const T y = c.at<T>(k, j), second = a.at<T>(k, k), off = a.at<T>(k, i);
    if constexpr (divides) {
      // The element off the diagonal is the block's largest, so no product here overflows.
      const T p = first / off, q = second / off, u = x / off, v = y / off;
      const T determinant = p * q - T{{1}};
      c.at<T>(i, j) = (q * u - v) / determinant;
      c.at<T>(k, j) = (p * v - u) / determinant;
    } else {
      c.at<T>(i, j) = first * x + off * y;
      c.at<T>(k, j) = off * x + second * y;
    }
  }
};

}  // namespace tileblas::portable
