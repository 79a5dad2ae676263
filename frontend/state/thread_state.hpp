#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <tuple>

#include "frontend/route.hpp"
#include "runtime/matrix.hpp"

namespace tileblas {

/// The call that a thread has passed to the CPU library, if any.
struct Forwarded {
  const void* routine = nullptr;
  const void* output = nullptr;
  const void* stack = nullptr;
  int returns = 0;              ///< How often the library has passed it back to us.
  bool is_unsupported = false;  ///< Whether its route was `unsupported` or `check_failed`.

  /// Whether a call is made from within this one. One that is no deeper on the stack is not:
  /// `xerbla` must have jumped out.
  bool encloses(const void* new_stack) const {
    return routine != nullptr && std::less()(new_stack, stack);
  }

  /// Netlib's `cblas_dgemm` calls `dgemm_`, which is ours again, and that is not a second call.
  Forwarded next(const void* new_routine, const void* new_output, const void* new_stack) const {
    if (routine == new_routine && output == new_output && encloses(new_stack))
      return {routine, output, new_stack, returns + 1, is_unsupported};
    return {new_routine, new_output, new_stack};
  }

  /// No library needs this many of its own spellings for one call.
  bool is_going_in_circles() const { return returns >= 8; }
};

/// A decision to stay on the CPU, which a thread may repeat without asking.
struct RecentDecision {
  using Call = std::tuple<const void*, Precision, Index, Index, Index>;  ///< Its routine and shape.

  Call call;
  Route route = Route::small;
  std::chrono::steady_clock::time_point expires;
};

/// All that is kept per thread, in one place, since finding a thread-local variable costs a call.
struct ThreadState {
  Forwarded forwarded;
  /// What the call that is entering would have reached without us, if a stub has said so.
  const void* own_definition = nullptr;
  std::optional<Route> last_route;
  RecentDecision recent_decision;
  unsigned number = 0;  ///< From 1, once the thread has been counted.
  /// The CPU library is computing a tile. Calls that it makes are not the program's, and must not
  /// wait for the engine, which is waiting for them.
  bool is_in_kernel = false;
  const void* outermost_call = nullptr;        ///< Its place on the stack, while it runs.
  std::chrono::nanoseconds time_counted{};     ///< In the report, over all of the thread's calls.
  std::chrono::nanoseconds time_summarised{};  ///< Likewise, in the summary of a run.
  /// Spent starting devices, less what its calls have counted.
  std::chrono::nanoseconds startup_time{};
  /// Its number among the callers of a run, and the process's telemetry that gave it that.
  unsigned caller = 0;
  const void* caller_in = nullptr;

  bool is_in_a_call() const { return forwarded.routine != nullptr || is_in_kernel; }

  [[gnu::noinline]] static ThreadState& get() {
    static constinit thread_local ThreadState state;
    return state;
  }
};

}  // namespace tileblas
