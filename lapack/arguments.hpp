// The kinds of argument that LAPACK has beside the BLAS's.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "runtime/program.hpp"

namespace tileblas::lapack {

/// An array of the caller's integers.
struct Integers {
  void* data = nullptr;
  bool are_wide = false;

  Index operator[](Index i) const {
    return are_wide ? static_cast<const std::int64_t*>(data)[i]
                    : static_cast<const std::int32_t*>(data)[i];
  }
  void set(Index i, Index value) const {
    if (are_wide) {
      static_cast<std::int64_t*>(data)[i] = value;
    } else {
      static_cast<std::int32_t*>(data)[i] = static_cast<std::int32_t>(value);
    }
  }
};

/// One of the caller's workspaces, and the size that we report in WORK(1). We need none, but a
/// program may pass that size to its next call, which may run on the CPU.
struct Workspace {
  void* data = nullptr;
  Index size = 1;

  /// Puts the size in the first element, rounded up.
  void report(Precision precision) const {
    if (data == nullptr) return;
    const double margin = real_part(precision) == Precision::s && size > 1 << 24 ? 1 + 0x1p-23 : 1;
    with_element_type(precision, [&]<class T>(T /*zero*/) {
      *static_cast<T*>(data) = scalar_as<T>(margin * static_cast<double>(size));
    });
  }
};

/// The eigenvalues that are wanted: by their places, counted from 0, and by their size.
struct Selection {
  Range places;
  double above = -std::numeric_limits<double>::infinity();
  double at_most = std::numeric_limits<double>::infinity();
};

/// What GEEVX is to do to its matrix first, and where it says what it did.
struct Balancing {
  bool is_full = true;  ///< Both to permute and to scale.
  Integers low;
  Integers high;
  void* scale = nullptr;  ///< Null for GEEV.
  void* norm = nullptr;
};

template <class T>
T& element(Matrix x, Index i, Index j) {
  return reinterpret_cast<T*>(x.column(j))[i];
}

/// The place of the first zero on the diagonal, from 1; 0 for none.
inline Index first_zero_on_diagonal(Matrix a) {
  return with_element_type(a.precision, [&]<class T>(T zero) {
    for (Index i = 0; i < std::min(a.rows, a.cols); ++i) {
      if (element<T>(a, i, i) == zero) return i + 1;
    }
    return Index{0};
  });
}

}  // namespace tileblas::lapack
