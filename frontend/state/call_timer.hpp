#pragma once

#include <chrono>

#include "frontend/state/thread_state.hpp"

namespace tileblas {

struct CallTimes {
  std::chrono::nanoseconds elapsed{};
  std::chrono::nanoseconds counted{};     ///< Of inner calls that the report has already.
  std::chrono::nanoseconds summarised{};  ///< Of those that the summary of a run has.
  std::chrono::nanoseconds startup{};     ///< Spent starting the devices.
  bool is_inner = false;  ///< Whether the CPU library made the call, and not the program.
};

/// Times one call. It has no destructor, so the CPU library may throw past it.
class CallTimer {
 public:
  /// Until `stop`, the calls deeper than `stack` are inner ones. With none, no call is.
  explicit CallTimer(ThreadState& thread, const void* stack = nullptr)
      : thread_(thread),
        is_inner_(thread.outermost_call != nullptr && std::less()(stack, thread.outermost_call)) {
    if (!is_inner_) thread.outermost_call = stack;
  }

  CallTimes stop() const {
    if (!is_inner_) thread_.outermost_call = nullptr;
    return {std::chrono::steady_clock::now() - start_, thread_.time_counted - counted_before_,
            thread_.time_summarised - summarised_before_, thread_.startup_time - startup_before_,
            is_inner_};
  }

 private:
  ThreadState& thread_;
  bool is_inner_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::nanoseconds counted_before_ = thread_.time_counted;
  std::chrono::nanoseconds summarised_before_ = thread_.time_summarised;
  std::chrono::nanoseconds startup_before_ = thread_.startup_time;
};

}  // namespace tileblas
