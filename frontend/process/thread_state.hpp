#pragma once

#include <optional>

#include "frontend/routing/route.hpp"

namespace tileblas {

/// The call that a thread has passed to the CPU BLAS, if any.
struct Forwarded {
  const void* function = nullptr;
  const void* output = nullptr;

  /// Netlib's `cblas_dgemm` calls `dgemm_`, which is ours again, and that is not a second call.
  /// A call through the same function is a new one: `xerbla` must have jumped out of the first.
  bool comes_back_as(const void* new_function, const void* new_output) const {
    return function != nullptr && function != new_function && output == new_output;
  }
};

/// All that is kept per thread, in one place, since finding a thread-local variable costs a call.
struct ThreadState {
  Forwarded forwarded;
  std::optional<Route> last_route;
  unsigned number = 0;  ///< From 1, once the thread has been counted.

  [[gnu::noinline]] static ThreadState& get() {
    static constinit thread_local ThreadState state;
    return state;
  }
};

}  // namespace tileblas
