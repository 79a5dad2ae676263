// The CPU's part in moving a tile: between the caller's matrix and a staging buffer.
#pragma once

#include "runtime/program.hpp"

namespace tileblas {

enum class Stores : std::uint8_t {
  /// Non-temporal stores. Fastest for a few cores, which need not read the lines they overwrite.
  bypassing_cache,
  /// Ordinary stores. Fastest for many cores: the ring stays in the shared cache, which saves
  /// memory bandwidth.
  through_cache,
};

/// Copies the caller's values into a staging buffer of the same shape.
void pack(ConstMatrix from, Matrix staged, Stores stores);

/// Writes the columns of an output from `first_column` on: tile = staged + beta * tile. With
/// beta = 0, the tile is not read.
void unpack(ConstMatrix staged, const Output& output, Index first_column);

/// Fills a staging buffer, `to.tile`, with its triangle of `from` if it has one, and zeros beside
/// it.
void pack_with_zeros(ConstMatrix from, const Output& to);

inline constexpr int exponent_of_zero = -10000;
inline constexpr int exponent_of_infinity = 10000;  ///< And of NaN.

/// The binary exponent of the largest real or imaginary part.
int greatest_exponent(ConstMatrix x);

}  // namespace tileblas
