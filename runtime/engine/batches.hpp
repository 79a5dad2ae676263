// Turns the kernels of a step into batches for a lane, with a guard before each emulated product.
#pragma once

#include <deque>

#include "runtime/emulation/plan.hpp"
#include "runtime/program.hpp"

namespace tileblas {

/// Kernels that go to a lane together.
struct Batch {
  Launches launches;
  /// Whether it is one GEMM, whose guard ended the batch before. It must wait for the verdict.
  bool is_guarded = false;
};

/// `memory` gives the lane's workspace and verdict, and the planes if they are cached.
std::deque<Batch> guarded_batches(const Launches& step, const emulation::Plan& plan,
                                  const EmulationMemory& memory);

}  // namespace tileblas
