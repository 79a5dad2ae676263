#include "runtime/engine/batches.hpp"

#include <algorithm>
#include <utility>

#include "runtime/emulation/launches.hpp"

namespace tileblas {
namespace {

bool is_worth_emulating(const Launch& launch, const emulation::Plan& plan) {
  const Kernel& kernel = launch.kernel;
  if (kernel.operation != Operation::gemm || launch.depth() == 0) return false;
  if (kernel.beta != 0.0 && kernel.beta != 1.0) return false;
  const auto cut = [&](Index size) { return std::min(size, plan.piece); };
  return !plan.speed ||
         plan.speed->gains_uncached(cut(launch.c.rows), cut(launch.c.cols), cut(launch.depth()));
}

/// The stored block that holds that block of op(x).
ConstMatrix block_under(Op op, ConstMatrix x, Block at) {
  return op == Op::none ? x.block(at) : x.block(at.col, at.row, at.cols, at.rows);
}

/// The piece of a GEMM that begins at row i, column j and depth k.
Launch piece_of(const Launch& whole, Index size, Index i, Index j, Index k) {
  const Index rows = std::min(size, whole.c.rows - i);
  const Index cols = std::min(size, whole.c.cols - j);
  const Index depth = std::min(size, whole.depth() - k);
  Launch piece = whole;
  piece.a = block_under(whole.kernel.op_a, whole.a, {i, k, rows, depth});
  piece.b = block_under(whole.kernel.op_b, whole.b, {k, j, depth, cols});
  piece.c = whole.c.block(i, j, rows, cols);
  if (k > 0) piece.kernel.beta = 1;
  return piece;
}

/// `before` is run first, with the guard.
void add_guarded(const Launch& product, Launches before, std::deque<Batch>& batches) {
  before.add(product.as(Operation::quick_guard));
  batches.push_back({before});
  batches.push_back({{product}, /*is_guarded=*/true});
}

void add_pieces(Launch whole, Index size, std::deque<Batch>& batches) {
  const Index planes = emulation::planes_bytes(size, size, whole.c.precision);
  EmulationMemory& at = whole.memory;
  at.a = std::exchange(at.scratch, at.scratch + 2 * planes);
  at.b = at.a + planes;
  for (Index j = 0; j < whole.c.cols; j += size) {
    for (Index k = 0; k < whole.depth(); k += size) {
      for (Index i = 0; i < whole.c.rows; i += size) {
        const Launch piece = piece_of(whole, size, i, j, k);
        Launches packs{emulation::pack_launch(piece.a, piece.kernel.op_a, at.a)};
        // The pieces of one column share b.
        if (i == 0)
          packs.add(
              emulation::pack_launch(piece.b, emulation::lines_of_b(piece.kernel.op_b), at.b));
        add_guarded(piece, packs, batches);
      }
    }
  }
}

}  // namespace

std::deque<Batch> guarded_batches(const Launches& step, const emulation::Plan& plan,
                                  const EmulationMemory& memory) {
  std::deque<Batch> batches;
  for (Launch launch : step.all()) {
    launch.memory = memory;
    if (!is_worth_emulating(launch, plan)) {
      if (batches.empty() || batches.back().is_guarded) batches.emplace_back();
      batches.back().launches.add(launch);
    } else if (plan.caches_planes()) {
      add_guarded(launch, {}, batches);
    } else {
      add_pieces(launch, plan.piece, batches);
    }
  }
  if (batches.empty()) batches.emplace_back();  // Its fence still has to end the step.
  return batches;
}

}  // namespace tileblas
