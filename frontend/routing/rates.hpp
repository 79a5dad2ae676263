// A first guess at a call's time, from its work and a processor's nominal rates.
#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include "frontend/description.hpp"

namespace tileblas {

/// The parts of a call's time, in seconds.
struct Guess {
  double latency = 0;
  double copying = 0;
  double computing = 0;

  /// Copying and computing overlap.
  double seconds() const { return latency + std::max(copying, computing); }
};

/// What a processor is taken to do, until its calls have been timed. Rates are per second.
struct Rates {
  static constexpr double instant = std::numeric_limits<double>::infinity();

  double latency = 0;
  double bytes = 0;
  std::array<double, 2> flops{};  ///< In single precision, and in double.
  double serial_bytes = instant;  ///< Of `SerialWork`, as are the rest.
  double serial_columns = instant;
  double serial_kernels = instant;
  std::array<double, 2> solver_flops{instant, instant};
  int threads = 1;  ///< That stage for the GPUs.

  static Rates of_cpu(int cores);
  /// `peak` is the cards' summed nominal flops, and `threads` are those that stage for them.
  /// `native` is the first card's own rate.
  static Rates of_gpus(int count, std::array<double, 2> peak, std::array<double, 2> native,
                       int threads);

  Guess guess(const Description& call) const;
};

}  // namespace tileblas
