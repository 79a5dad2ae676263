#pragma once

#include <deque>
#include <optional>

#include "runtime/emulation/plan.hpp"
#include "runtime/engine/device_stats.hpp"
#include "runtime/schedule/command.hpp"

namespace tileblas {

/// Kernels that go to a lane together.
struct Batch {
  Command command;
  Launches launches;
  Resources resources;
  bool is_deep = false;  ///< Whether it is a deep step's quick guard or product.
  /// Whether it is one GEMM, which must wait for the verdict of the last guard before it.
  bool is_guarded = false;
  bool is_last = false;  ///< Of its command.
};

/// The kernels that wait for one lane. It puts a guard before each product that is worth emulating,
/// and then runs the product as the guard's verdict says.
class LaneQueue {
 public:
  void add(Batch batch);
  /// The same under a plan. The resources give the lane's scratch memory and verdict, and the
  /// planes of a deep step.
  void add_emulated(const Batch& step, const emulation::Plan& plan, bool is_deep);

  /// The batch to launch now, if any, on a lane that has that many in flight.
  std::optional<Batch> take_next(Index in_flight, DeviceStats& stats);

 private:
  void add_guarded(Batch before, const Launch& product);
  void add_pieces(Batch empty, const Launch& whole, Index size);
  void follow_verdict(DeviceStats& stats);

  std::deque<Batch> waiting_;
  Index taken_since_guard_ = 0;  ///< Batches launched after the latest guard.
};

}  // namespace tileblas
