#include "runtime/emulation/plan.hpp"

namespace tileblas::emulation {

bool Plan::cuts_into_pieces(const Launch& launch) const {
  const Kernel& kernel = launch.kernel;
  if (piece == 0 || kernel.operation != Operation::gemm || launch.depth() == 0) return false;
  if (kernel.beta != 0.0 && kernel.beta != 1.0) return false;
  const auto cut = [this](Index size) { return std::min(size, piece); };
  return !speed ||
         speed->gains_uncached(cut(launch.c.rows), cut(launch.c.cols), cut(launch.depth()));
}

bool Plan::is_still_worth_trying(double accepted, double refused) const {
  constexpr double refusals_that_an_acceptance_repays = 3;
  return refused <= affordable_refusals + refusals_that_an_acceptance_repays * accepted;
}

double Plan::seconds_for(const Launch& launch, bool is_deep, const Speed& on) const {
  if (is_deep) return on.emulated(launch.c.rows, launch.c.cols, launch.depth());
  const bool is_cut = cuts_into_pieces(launch);
  return on.native(launch) *
         (is_cut ? on.uncached(piece, piece, piece) / on.native(piece, piece, piece) : 1);
}

}  // namespace tileblas::emulation
