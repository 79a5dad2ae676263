#include "runtime/card.hpp"

namespace tileblas {
namespace {

// CUDA gives no rates, so these are from NVIDIA's descriptions of each architecture. They count
// operations, two to a multiply-add, for each processor and cycle.

double single_ops(int capability) {
  const bool is_narrow = capability == 60 || (capability >= 70 && capability <= 80);
  return is_narrow ? 128 : 256;
}

/// What the FP64 tensor cores add.
double double_boost(int capability) { return capability == 80 || capability == 90 ? 2 : 1; }

double int8_ops(int capability) {
  switch (capability) {
    case 86:
    case 89:
    case 120: return 2048;
    case 80: return 4096;
    case 90: return 8192;
    case 100: return 16384;
    // Some models have lost most of their INT8 rate, and some of 7.5 have no tensor cores at all.
    // So the rest get a low guess.
    default: return capability < 75 ? 0 : 512;
  }
}

/// PCIe 5 came with compute capability 9.0, and is twice as fast as the link before it.
double staging_rate(int capability) { return capability >= 90 ? 40e9 : 20e9; }

}  // namespace

CardRates CardRates::of(const CardModel& model) {
  const double cycles = model.processors * model.cycles;
  const double single = single_ops(model.capability) * cycles;
  return {.flops = {single, single / model.single_to_double * double_boost(model.capability)},
          .integer_ops = model.can_emulate ? int8_ops(model.capability) * cycles : 0,
          .memory_bytes = model.memory_bytes,
          .link_bytes = staging_rate(model.capability)};
}

}  // namespace tileblas
