#include "runtime/matrix.hpp"

#include <algorithm>
#include <cmath>

namespace tileblas {

bool overlap(ConstMatrix x, ConstMatrix y) {
  // Everything is in bytes from the start of x.
  const auto y_start = static_cast<Index>(reinterpret_cast<std::uintptr_t>(y.data) -
                                          reinterpret_cast<std::uintptr_t>(x.data));
  if (y_start >= x.span_bytes() || y_start + y.span_bytes() <= 0) return false;
  for (Index j = 0; j < y.cols; ++j) {
    const Index start = y_start + j * y.pitch();
    // Only the first column of x that ends after `start` can begin early enough.
    const Index i = start < x.column_bytes() ? 0 : (start - x.column_bytes()) / x.pitch() + 1;
    if (i < x.cols && i * x.pitch() < start + y.column_bytes()) return true;
  }
  return false;
}

bool has_normal_diagonal(ConstMatrix a) {
  return with_element_type(a.precision, [&]<class T>(T /*zero*/) {
    for (Index i = 0; i < std::min(a.rows, a.cols); ++i) {
      if (!std::isnormal(std::abs(reinterpret_cast<const T*>(a.column(i))[i]))) return false;
    }
    return true;
  });
}

}  // namespace tileblas
