#pragma once

#include <atomic>
#include <limits>

#include "runtime/engine/config.hpp"

namespace tileblas::test {

/// A sweep makes each operation fail in turn. The sanitizers are slow, so they take every fifth.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr Index fault_stride = 5;
#else
constexpr Index fault_stride = 1;
#endif

/// What is to go wrong on the devices that share it, and what they have seen.
struct Sabotage {
  /// The operation that fails, counting from 1 over all the devices; 0 for none.
  std::atomic<Index> failing_operation = 0;
  Index second_failing_operation = 0;
  Fault fault = Fault::recoverable;
  /// Larger allocations of tile memory run out, whatever the device says is free.
  Index allocatable_bytes = std::numeric_limits<Index>::max();
  std::chrono::milliseconds upload_delay{};
  std::atomic<Index> delayed_uploads = std::numeric_limits<Index>::max();  ///< The first so many.

  std::atomic<Index> unstaged_copies = 0;  ///< To or from host memory that is not the device's.
  /// Those off the urgent lane, or on a device that was not prepared for them.
  std::atomic<Index> misplaced_panels = 0;
  std::atomic<Index> packs = 0;
  std::atomic<Index> full_guards = 0;
  std::atomic<Index> operations = 0;
  std::atomic<Index> opened = 0;
  std::atomic<int> lost = 0;  ///< Devices that had a fatal fault.
  std::atomic<Index> tile_bytes = 0;
  std::atomic<Index> peak_tile_bytes = 0;

  bool has_struck() const { return failing_operation != 0 && operations >= failing_operation; }
};

/// A host device behind a decorator that fails on cue. An operation that fails leaves NaNs in the
/// memory that it was writing. After a fatal fault, everything fails.
DeviceSpec faulty_host_device(Sabotage& sabotage);

}  // namespace tileblas::test
