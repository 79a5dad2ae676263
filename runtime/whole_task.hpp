// What a routine that cannot be cut into tiles tells the runtime.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "runtime/program.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {

/// A call for one device that holds all its matrices. The operands go up, the kernels run in order,
/// and the results come down into memory of our own. Only then is the caller's memory written, so
/// the CPU library can take the call over at any moment before.
struct WholeTask {
  struct Upload {
    ConstMatrix from;
    Output to;  ///< Outside its triangle, `from` is not read and the device gets zeros.
  };

  struct Result {
    Matrix on_device;
    /// Gets the host's copy once every result is down, in their order. It must not throw.
    std::function<void(ConstMatrix values)> write;
  };

  std::vector<Upload> uploads;
  /// A kernel that leaves anything but 0 in its first note has failed, and ends the task.
  std::vector<Launch> launches;
  /// The launch, if any, whose c may have overflowed on the device. An iterative solver may never
  /// return from an Inf or a NaN, so c is inspected first.
  std::optional<std::size_t> launch_to_inspect;
  std::vector<Result> results;
  /// Sets the caller's `info` and the like, just before the results are written. It must not throw.
  std::function<void()> report_success;
  Index bytes = 0;  ///< Of device memory, without the kernels' workspace.

  /// The host memory in which the results wait.
  Index result_bytes() const {
    Index sum = 0;
    for (const Result& result : results) sum += device_bytes(result.on_device);
    return sum;
  }
};

/// A task for its sizes alone. Its matrices have addresses but no memory.
inline WholeTask outline_of(const Problem& problem) {
  return problem.lay_out(reinterpret_cast<std::byte*>(std::uintptr_t{1} << 48));
}

}  // namespace tileblas
