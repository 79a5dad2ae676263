#include "runtime/engine/lane_queue.hpp"

#include <algorithm>
#include <utility>

#include "runtime/emulation/launches.hpp"

namespace tileblas {
namespace {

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

}  // namespace

void LaneQueue::add(Batch batch) {
  batch.is_last = true;
  waiting_.push_back(batch);
}

void LaneQueue::add_emulated(const Batch& step, const emulation::Plan& plan, bool is_deep) {
  const Batch empty{.command = step.command, .resources = step.resources};
  const std::size_t earlier = waiting_.size();
  for (const Launch& launch : step.launches.all()) {
    if (is_deep) {
      add_guarded({.command = step.command, .resources = step.resources, .is_deep = true}, launch);
    } else if (plan.cuts_into_pieces(launch)) {
      add_pieces(empty, launch, plan.piece);
    } else {
      if (waiting_.size() == earlier || waiting_.back().is_guarded) waiting_.push_back(empty);
      waiting_.back().launches.add(launch);
    }
  }
  if (waiting_.size() == earlier)
    waiting_.push_back(empty);  // Its fence still has to end the step.
  waiting_.back().is_last = true;
}

void LaneQueue::add_guarded(Batch before, const Launch& product) {
  before.launches.add(product.as(Operation::quick_guard));
  waiting_.push_back(before);
  waiting_.push_back(
      {before.command, {product}, before.resources, before.is_deep, /*is_guarded=*/true});
}

void LaneQueue::add_pieces(Batch empty, const Launch& whole, Index size) {
  const Index planes = emulation::planes_bytes(size, size, whole.c.precision);
  EmulationMemory& at = empty.resources.emulation;
  at.a = std::exchange(at.scratch, at.scratch + 2 * planes);
  at.b = at.a + planes;
  for (Index j = 0; j < whole.c.cols; j += size) {
    for (Index k = 0; k < whole.depth(); k += size) {
      for (Index i = 0; i < whole.c.rows; i += size) {
        const Launch piece = piece_of(whole, size, i, j, k);
        Batch packs = empty;
        packs.launches.add(emulation::pack_launch(piece.a, piece.kernel.op_a, at.a));
        if (i == 0) {  // The pieces of one column share b.
          packs.launches.add(
              emulation::pack_launch(piece.b, emulation::lines_of_b(piece.kernel.op_b), at.b));
        }
        add_guarded(packs, piece);
      }
    }
  }
}

std::optional<Batch> LaneQueue::take_next(Index in_flight, DeviceStats& stats) {
  if (waiting_.empty() || in_flight >= max_lane_depth) return std::nullopt;
  if (waiting_.front().is_guarded) {
    const bool is_guard_in_flight = in_flight > taken_since_guard_;
    if (is_guard_in_flight) return std::nullopt;
    follow_verdict(stats);
  }
  const Batch batch = waiting_.front();
  waiting_.pop_front();
  const std::span<const Launch> launches = batch.launches.all();
  const bool ends_in_a_guard = !launches.empty() && is_guard(launches.back().kernel.operation);
  taken_since_guard_ = ends_in_a_guard ? 0 : taken_since_guard_ + 1;
  return batch;
}

void LaneQueue::follow_verdict(DeviceStats& stats) {
  using enum emulation::Verdict;
  Batch& batch = waiting_.front();
  Launch& product = batch.launches.all().front();
  const emulation::Verdict verdict = std::exchange(*batch.resources.emulation.verdict, refused);
  if (verdict == undecided)
    return waiting_.push_front({batch.command, {product.as(Operation::guard)}, batch.resources});
  if (verdict == accepted) product.kernel.operation = Operation::emulated_gemm;
  (verdict == accepted ? stats.emulated_flops : stats.refused_flops) += product.flops();
  batch.is_guarded = false;

  // The next guard goes first, so that its verdict travels while this product runs. That needs two
  // deep steps: a piece's planes lie in the lane's workspace, which the next kernel may overwrite.
  if (batch.is_deep && waiting_.size() > 1 && waiting_[1].is_deep) std::swap(batch, waiting_[1]);
}

}  // namespace tileblas
