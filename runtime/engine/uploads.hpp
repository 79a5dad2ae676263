#pragma once

#include <memory>

#include "runtime/engine/active_device.hpp"

namespace tileblas {

/// Matrices on their way to the devices, outside any round. If it is destroyed before `wait`, the
/// devices must be quiesced before their memory goes.
class Uploads {
 public:
  void add(ActiveDevice& active, ConstMatrix from, Matrix to);
  /// Gives the first fault, if any.
  Status wait();
  Index bytes() const { return bytes_; }

 private:
  struct State {
    std::atomic<Index> bands_left = 0;
    std::atomic_flag has_failed;
    Status fault;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
  Index bytes_ = 0;
};

}  // namespace tileblas
