#pragma once

#include "runtime/kernel.hpp"

namespace tileblas {

/// Runs a solver's kernel with the LAPACK that holds `neighbour`, or else with another. One that
/// cannot get its workspace notes a failure.
void solve_on_cpu(const Launch& launch, const void* neighbour) noexcept;

}  // namespace tileblas
