#include "runtime/emulation/speed.hpp"

#include "runtime/emulation/launches.hpp"

namespace tileblas::emulation {
namespace {

/// The shares of its nominal rates that an H100 sustains: of INT8, and of the others.
constexpr double integer_share = 0.66;
constexpr double usual_share = 0.8;

/// However small a product is, its quick guard takes this long.
constexpr double guard_latency = 10e-6;

/// An uncached product adds a dozen kernels and a wait for the verdict.
constexpr double uncached_latency = 50e-6;

/// Its workspace is taken from the tile cache, and if its guard refuses, half its time is lost.
constexpr double least_uncached_gain = 2.5;

}  // namespace

double Speed::native(Index m, Index n, Index depth) const {
  return native(static_cast<double>((is_complex(precision_) ? 8 : 2) * m * n * depth));
}

double Speed::native(double flops) const {
  return flops / (usual_share * card_.flops[real_part(precision_) == Precision::s ? 0 : 1]);
}

// The values are read three times.
double Speed::packing(Index lines, Index depth) const {
  const Index bytes =
      3 * lines * depth * element_bytes(precision_) + planes_bytes(lines, depth, precision_);
  return static_cast<double>(bytes) / (usual_share * card_.memory_bytes);
}

// Each integer product is written and read back, and c is read and written.
double Speed::emulated(Index m, Index n, Index depth) const {
  const Packing a = packing_of(m, depth, precision_);
  const Index products = a.residue_planes();
  const Index bytes = 2 * m * n * (4 * products + element_bytes(precision_));
  return guard_latency +
         static_cast<double>(2 * products * m * n * a.depth) / (integer_share * card_.integer_ops) +
         static_cast<double>(bytes) / (usual_share * card_.memory_bytes);
}

double Speed::uncached(Index m, Index n, Index depth) const {
  return uncached_latency + packing(m, depth) + packing(n, depth) + emulated(m, n, depth);
}

bool Speed::gains_uncached(Index m, Index n, Index depth) const {
  return least_uncached_gain * uncached(m, n, depth) < native(m, n, depth);
}

double Speed::uncached_gain() const {
  constexpr Index n = largest_piece;
  return gains_uncached(n, n, n) ? native(n, n, n) / uncached(n, n, n) : 1;
}

}  // namespace tileblas::emulation
