// Tells the calls that a CPU library makes inside another routine from the program's own.
#pragma once

#include "frontend/state/thread_state.hpp"

namespace tileblas {

/// Whether the code is in a library that has LAPACK, or is where a tail call from one returns.
bool lies_in_lapack(const void* code) noexcept;

/// Whether it is in a library that has R's variant of LINPACK's QR.
bool lies_in_linpack_of_r(const void* code) noexcept;

/// Marks a call from its start to `end`. It has no destructor, so the CPU library may throw past
/// it.
class Nesting {
 public:
  /// `caller` is the call's return address.
  Nesting(ThreadState& thread, const void* caller) noexcept;
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

  /// Returns whether it was an inner call.
  bool end() const {
    if (!is_inner_) thread_.outermost_call = nullptr;
    return is_inner_;
  }

 private:
  ThreadState& thread_;
  bool is_inner_;
};

}  // namespace tileblas
