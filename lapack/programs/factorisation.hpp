#pragma once

#include "lapack/programs/solve.hpp"

namespace tileblas::lapack {

/// A left-looking factorisation, and then the solve for any right-hand sides.
///
/// A strip of A is loaded, updated by each finished strip before it, and factored. So it depends
/// only on its own old values and on results, and the host is written once. B's strips follow in
/// the same chain, where they find the factor still on the device.
class Factorisation : public Solve {
 public:
  Factorisation(const Call& call, Strips a, Index width, std::vector<Triangle> sweeps,
                Index note_room)
      : Solve(call, a, width, std::move(sweeps), /*writes_a=*/true, note_room) {
    has_urgent_steps = true;
  }

  Index step_count(Task task) const override {
    return is_of_a(task) ? 1 + std::min(task.row, panels_) : Solve::step_count(task);
  }

  /// Every later strip waits for a panel, so it overtakes their updates.
  Step step(Task task, Index index) const override {
    Step step = Solve::step(task, index);
    step.is_urgent = ends_in_a_panel(task, index);
    return step;
  }

 protected:
  bool is_of_a(Task task) const { return task.row < a_.count(); }
  bool ends_in_a_panel(Task task, Index step) const {
    return task.row < panels_ && step == step_count(task) - 1;
  }
};

}  // namespace tileblas::lapack
