#pragma once

#include "blas/call.hpp"
#include "runtime/program.hpp"

namespace tileblas {

/// A valid call that has products, as the runtime takes it.
Problem problem_of(const Call& call);

}  // namespace tileblas
