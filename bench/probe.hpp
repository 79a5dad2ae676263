// Matrix-vector products in double precision, on all cores, by which the sweep checks results.
#pragma once

#include <algorithm>
#include <thread>
#include <vector>

#include "frontend/machine/process_cores.hpp"
#include "runtime/kernel.hpp"

namespace tileblas::bench {

using Vector = std::vector<Scalar>;

/// Calls `body(begin, end)` on parts of [0, count). No thread is left spinning when it returns.
template <class Body>
void in_parallel(Index count, Body body) {
  const Index parts = std::min<Index>(usable_cores(), count);
  std::vector<std::jthread> threads;
  for (Index part = 0; part < parts; ++part) {
    threads.emplace_back(body, count * part / parts, count * (part + 1) / parts);
  }
}

/// The greatest magnitude, or NaN if there is one.
double largest(const Vector& x);

/// x + factor * y
Vector plus(Vector x, Scalar factor, const Vector& y);

/// op(matrix) * x
Vector times(Op op, ConstMatrix matrix, const Vector& x);

/// The same for the triangular matrix, or else the symmetric or Hermitian one, that `kernel` means.
Vector times_structured(const Kernel& kernel, ConstMatrix matrix, const Vector& x);

}  // namespace tileblas::bench
