// Fills operands with repeatable random values, on all cores.
#pragma once

#include <cmath>
#include <cstring>

#include "bench/probe.hpp"

namespace tileblas::bench {

enum Seed : std::uint64_t { seed_a = 1, seed_b, seed_c, seed_probe };

/// Uniform in [-1, 1), with every bit of the mantissa random. A hash (SplitMix64's), so that any
/// thread can compute any element.
inline double uniform(Seed seed, Index position) {
  std::uint64_t x = ((seed << 56) + position) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>(static_cast<std::int64_t>(x ^ (x >> 31))) * 0x1p-63;
}

template <class Value>
void fill(Matrix dense, Value value_at) {
  with_element_type(dense.precision, [&](auto zero) {
    using Real = decltype(std::real(zero));
    auto* const reals = reinterpret_cast<Real*>(dense.data);
    in_parallel(dense.value_bytes() / Index{sizeof(Real)}, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) reals[i] = static_cast<Real>(value_at(i));
    });
  });
}

inline void fill_randomly(Matrix dense, Seed seed) {
  fill(dense, [seed](Index i) { return uniform(seed, i); });
}

/// A random triangle is hopelessly ill-conditioned, unless its diagonal outweighs the rest.
inline void fill_well_conditioned(Matrix a) {
  const double scale = 0.5 / std::sqrt(static_cast<double>(a.rows));
  fill(a, [scale](Index i) { return scale * uniform(seed_a, i); });
  with_element_type(a.precision, [&]<class T>(T /*zero*/) {
    for (Index i = 0; i < a.rows; ++i) reinterpret_cast<T*>(a.column(i))[i] += T{1};
  });
}

/// NaNs, so that any use of the other triangle shows.
inline void spoil_unreferenced(Uplo uplo, Matrix a) {
  in_parallel(a.cols, [&](Index begin, Index end) {
    for (Index j = begin; j < end; ++j) {
      const Matrix part =
          uplo == Uplo::upper ? a.block(j + 1, j, a.rows - j - 1, 1) : a.block(0, j, j, 1);
      std::memset(part.data, 0xff, part.column_bytes());
    }
  });
}

/// Weights from 1/2 to 1 in size, so that no column counts for little.
inline Vector random_probe(Index size) {
  Vector probe(size);
  for (Index j = 0; j < size; ++j) {
    const double u = uniform(seed_probe, j);
    probe[j] = (u + std::copysign(1.0, u)) / 2;
  }
  return probe;
}

}  // namespace tileblas::bench
