#pragma once

#include <array>

namespace tileblas {

/// What CUDA says of a card.
struct CardModel {
  int capability = 0;  ///< 90 for compute capability 9.0.
  int processors = 0;
  double cycles = 0;  ///< Per second, as is the next.
  double memory_bytes = 0;
  int single_to_double = 1;            ///< The ratio of the two rates, without the tensor cores.
  bool can_emulate = true;             ///< False if the module was built without its kernels.
  bool reads_pageable_memory = false;  ///< As with HMM.
};

/// Nominal, per second. `of` needs only the card's model, so a choice by its rates repeats.
struct CardRates {
  /// In single precision and in double. A card that does not say is taken for a good one.
  std::array<double, 2> flops{20e12, 10e12};
  /// On the INT8 tensor cores; 0 if it has none, or cannot use them.
  double integer_ops = 0;
  double memory_bytes = 0;
  /// What a good host stages over the link that such a card has.
  double link_bytes = 0;
  bool has_slow_host = false;  ///< If so, `link_bytes` is its timed rate.

  static CardRates of(const CardModel& model);
};

}  // namespace tileblas
