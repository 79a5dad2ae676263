// What a GEMM takes on a card, natively and emulated.
#pragma once

#include "runtime/card.hpp"
#include "runtime/kernel.hpp"

namespace tileblas::emulation {

/// The longest side of a piece that is packed anew for each product.
inline constexpr Index largest_piece = 2048;

/// The card must have INT8 tensor cores. Times are in seconds.
class Speed {
 public:
  Speed(const CardRates& card, Precision precision) : card_(card), precision_(precision) {}

  /// Between pageable memory and the card.
  double copying(Index bytes) const { return static_cast<double>(bytes) / card_.link_bytes; }
  bool has_slow_host() const { return card_.has_slow_host; }
  double native(Index m, Index n, Index depth) const;
  double native(const Launch& launch) const { return native(launch.flops()); }
  double packing(Index lines, Index depth) const;
  /// Of ordinary data, which the quick guard accepts.
  double emulated(Index m, Index n, Index depth) const;
  /// The same, if both operands are packed just for this product.
  double uncached(Index m, Index n, Index depth) const;

  /// Whether even that is clearly faster than native arithmetic.
  bool gains_uncached(Index m, Index n, Index depth) const;
  /// How many times as fast as native that is for the largest piece, or 1 if it does not gain.
  double uncached_gain() const;

 private:
  double native(double flops) const;

  CardRates card_;
  Precision precision_;
};

}  // namespace tileblas::emulation
