#pragma once

#include <cstring>

#include "runtime/program.hpp"

namespace tileblas {

/// A COPY call. As in the BLAS, a vector with a negative increment has its last element first.
struct StridedCopy {
  Precision precision = Precision::s;
  Index size = 0;
  const void* from = nullptr;
  Index from_step = 1;
  void* to = nullptr;
  Index to_step = 1;

  Index bytes() const { return size * element_bytes(precision); }
  bool is_contiguous() const { return from_step == 1 && to_step == 1; }
  /// The two vectors, each as a row in the order of its addresses.
  ConstMatrix source() const { return as_row(from, from_step); }
  ConstMatrix target() const { return as_row(to, to_step); }

  void make(Range elements) const {
    with_element_type(precision, [&]<class T>(T /*zero*/) {
      const T* const x = static_cast<const T*>(from) - (size - 1) * std::min<Index>(from_step, 0);
      T* const y = static_cast<T*>(to) - (size - 1) * std::min<Index>(to_step, 0);
      if (is_contiguous()) {
        std::memmove(y + elements.first, x + elements.first, elements.size() * sizeof(T));
        return;
      }
      const Index x_step = from_step, y_step = to_step;
      for (Index i = elements.first; i < elements.end; ++i) y[i * y_step] = x[i * x_step];
    });
  }

 private:
  ConstMatrix as_row(const void* data, Index step) const {
    const bool repeats = step == 0;
    return {static_cast<const std::byte*>(data), precision, 1, repeats ? 1 : size,
            repeats ? 1 : std::abs(step)};
  }
};

}  // namespace tileblas
