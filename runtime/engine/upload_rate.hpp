#pragma once

#include <chrono>
#include <span>

#include "runtime/engine/active_device.hpp"
#include "runtime/program.hpp"

namespace tileblas {

/// How fast this host feeds each of its cards from ordinary memory, while it feeds them all.
class UploadRate {
 public:
  /// In bytes a second. Unless it has just done so, it uploads a few of the program's inputs to
  /// find out, into each device's first slot. Those must be idle. If one fails, the rate is taken
  /// to be endless, and the call itself then meets the fault.
  double measure(std::span<ActiveDevice* const> devices, const TileProgram& program);

 private:
  std::chrono::steady_clock::time_point fresh_until_;
  double latest_ = 0;
  double before_ = 0;
};

}  // namespace tileblas
