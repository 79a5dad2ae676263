// What a routine that cannot be cut into tiles tells the runtime.
#pragma once

#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "runtime/program.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {

/// Why a whole task is left to the CPU library.
struct Refusal {
  const char* reason = "";
  bool is_failed_check = false;  ///< If not, it is the data that do not suit the device.
  /// LAPACK's, if the task cannot go on even where there is no library to leave it to.
  Index info = 0;
};

/// A call for one device that holds all its matrices. The operands go up, the steps run in order,
/// and the results come down into memory of our own. Only then is the caller's memory written, so
/// the CPU library can take the call over at any moment before.
struct WholeTask {
  struct Upload {
    ConstMatrix from;
    Output to;  ///< Outside its triangle, `from` is not read and the device gets zeros.
  };

  /// The host looks at a matrix, once the kernels before it have run, and may end the task.
  struct Inspection {
    using Judge = std::function<std::optional<Refusal>(Matrix copy)>;

    Matrix on_device;
    Judge judge;
    bool goes_back = false;  ///< Whether the device gets the copy as the judge leaves it.
    /// Asked just before, so that a large matrix need not always travel.
    std::function<bool()> is_needed = [] { return true; };
  };

  using Step = std::variant<Launch, Inspection>;

  struct Result {
    Matrix on_device;
    /// Gets the host's copy once every result is down, in their order. It must not throw.
    std::function<void(ConstMatrix values)> write;
  };

  std::vector<Upload> uploads;
  std::vector<Step> steps;
  std::vector<Result> results;
  /// Sets the caller's `info` and the like, just before the results are written. It must not throw.
  std::function<void(Index info)> report;
  Index bytes = 0;  ///< Of device memory, without the kernels' workspace.

  /// The host memory in which the results wait.
  Index result_bytes() const {
    Index sum = 0;
    for (const Result& result : results) sum += device_bytes(result.on_device);
    return sum;
  }
};

/// Near the ends of the range of exponents, LAPACK first scales a matrix, and cuSOLVER may not.
inline bool is_moderate(int exponent, Precision precision) {
  return std::abs(exponent) < (real_part(precision) == Precision::s ? 48 : 384);
}

}  // namespace tileblas
