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
  explicit CallTimer(const ThreadState& thread) : thread_(thread) {}

  CallTimes stop(bool is_inner = false) const {
    return {std::chrono::steady_clock::now() - start_, thread_.time_counted - counted_before_,
            thread_.time_summarised - summarised_before_, thread_.startup_time - startup_before_,
            is_inner};
  }

 private:
  const ThreadState& thread_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::nanoseconds counted_before_ = thread_.time_counted;
  std::chrono::nanoseconds summarised_before_ = thread_.time_summarised;
  std::chrono::nanoseconds startup_before_ = thread_.startup_time;
};

}  // namespace tileblas
