#include "runtime/engine/thin_run.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/host_kernels.hpp"
#include "runtime/support/spinning.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

Fence& only_fence(ActiveDevice& active) { return active.first_fence(ActiveDevice::result_queue); }

void copy_and_wait(ActiveDevice& active, Link link, Matrix from, Matrix to) {
  check(active.device().copy(link, from.flat(), to.flat(), only_fence(active)));
  check(only_fence(active).wait());
}

/// The parts that are left once their devices have made room for the vectors.
std::vector<PlacedPart> parts_beside(ArenaLayout vectors, DevicePool& pool, Version version) {
  for (const PlacedPart placed : parts_of(pool, version)) {
    on_device(pool, placed.device, [&](ActiveDevice& active) {
      if (!active.can_hold(vectors.bytes())) return active.kept().shrink_to(0);
      active.reserve(vectors);
      active.reserve_result_buffers(1);
    });
  }
  return parts_of(pool, version);
}

}  // namespace

Outcome run_thin_stage(const ThinStage& stage, CallContext& call) {
  DevicePool& pool = call.pool;
  KeptOperand just_once{stage.a};
  KeptOperand& operand = call.kept != nullptr ? *call.kept : just_once;
  ThinRun run(stage, call.cpu_kernel);
  std::vector<PlacedPart> parts;
  if (operand.version != no_version) parts = parts_beside(run.arena(), pool, operand.version);
  Index columns = 0;
  for (const PlacedPart placed : parts) columns += placed.part->columns.size();
  const bool is_reused = !parts.empty() && columns == parts.front().part->placed_columns;
  if (is_reused) {
    // The program may have begun to use CUDA since. Memory that it registers counts as written.
    on_device(pool, parts.front().device,
              [&](ActiveDevice& active) { check_watch(operand, {}, active); });
  } else {
    if (const auto refusal = spread(operand, run.arena().bytes(), /*must_fit=*/false, call))
      return *refusal;
    parts = parts_beside(run.arena(), pool, operand.version);
    if (parts.empty()) return Outcome::no_memory;
  }
  run.run(pool, parts);

  // Nothing may throw from here on: the CPU would make the call a second time.
  for (const auto [id, part] : parts) {
    pool.record(id, {.tasks = 1,
                     .bytes_up = stage.x.dense(nullptr).value_bytes(),
                     .bytes_down = stage.y.dense(nullptr).value_bytes(),
                     .bytes_reused = is_reused ? part->on_host().value_bytes() : 0,
                     .peak_bytes = pool.active(id).held_bytes()});
  }
  return Outcome::done;
}

ThinRun::ThinRun(ThinStage stage, CpuKernel cpu_kernel)
    : stage_(std::move(stage)),
      cpu_kernel_(cpu_kernel),
      slot_bytes_(
          std::max(device_bytes(stage_.x.dense(nullptr)), device_bytes(stage_.y.dense(nullptr)))),
      memory_(std::make_unique_for_overwrite<std::byte[]>(3 * slot_bytes_)),
      result_(stage_.y.dense(memory_.get())),
      input_(stage_.is_solve() ? result_ : stage_.x.dense(memory_.get() + slot_bytes_)),
      cpu_share_(stage_.is_solve() ? result_ : result_.at(memory_.get() + 2 * slot_bytes_)) {}

// One thread would take longer over many vectors than the card takes for the whole call.
void ThinRun::copy_vectors(const Vectors& vectors, Matrix dense, auto copy) {
  constexpr Index chunks_for_one_thread = 4;
  if (stager_ == nullptr || chunk_count(dense) <= chunks_for_one_thread)
    return copy(vectors, dense);
  const auto copy_chunk = [&](Index chunk, ConstMatrix part) {
    copy(vectors.columns(chunk * columns_per_chunk(dense), part.cols), chunk_of(dense, chunk));
  };
  stager_->write_back(dense, copy_chunk, [](Status /*status*/) {});
  stager_->cancel();  // This waits for it.
}

void ThinRun::begin() {
  if (!stage_.is_solve() && !is_in_place_) std::memset(result_.data, 0, result_.span_bytes());
  if (stage_.kernels.empty()) return;
  copy_vectors(stage_.x, input_, [](const Vectors& x, Matrix to) { x.copy_to(to); });
  if (stage_.kernels.front().op_a == Op::none)
    swap_rows(input_, stage_.pivots, /*in_reverse=*/false);
}

void ThinRun::end() {
  if (stage_.is_solve() && stage_.kernels.front().op_a != Op::none)
    swap_rows(result_, stage_.pivots, /*in_reverse=*/true);
  copy_vectors(stage_.y, result_,
               [this](const Vectors& y, Matrix from) { y.update(from, stage_.beta); });
  stage_.finish();
}

bool ThinRun::finish() noexcept {
  begin();
  for (const Kernel& kernel : stage_.kernels) run_on_cpu(kernel, {0, stage_.a.cols});
  end();
  return true;
}

void ThinRun::run(DevicePool& pool, std::span<const PlacedPart> parts) {
  pool_ = &pool;
  std::vector<Piece> pieces;
  const auto leave_to_cpu = [&](Index end) {
    const Index first = pieces.empty() ? 0 : pieces.back().columns.end;
    if (first < end) pieces.push_back({{first, end}});
  };
  for (const PlacedPart placed : parts) {
    leave_to_cpu(placed.part->columns.first);
    pieces.push_back({placed.part->columns, placed});
  }
  leave_to_cpu(stage_.a.cols);

  is_in_place_ = pieces.size() == 1 && !stage_.kernels.empty();
  if (is_in_place_) {
    ActiveDevice& active = pool.active(parts.front().device);
    stager_ = &active.stager();
    std::byte* const pinned = active.result_buffer(0);
    input_ = input_.at(pinned);
    result_ = result_.at(pinned);
  }
  begin();
  for (const Kernel& kernel : stage_.kernels) {
    if (!stage_.is_solve()) {
      multiply(kernel, pieces);
      continue;
    }
    for (std::size_t turn = 0; turn < pieces.size(); ++turn)
      multiply(kernel, {&pieces[goes_forward(kernel) ? turn : pieces.size() - 1 - turn], 1});
  }
  end();
}

// The shares are added in an order that does not depend on timing.
void ThinRun::multiply(const Kernel& kernel, std::span<const Piece> pieces) {
  const auto is_followed_on_its_device = [&](const Piece& piece) {
    const Piece* const next = &piece + 1;
    return next != pieces.data() + pieces.size() && next->placed.part != nullptr &&
           next->placed.device == piece.placed.device;
  };
  for (const Piece& piece : pieces) {
    if (piece.placed.part == nullptr) continue;
    start(kernel, piece.placed);
    if (is_followed_on_its_device(piece)) collect(kernel, piece.placed);
  }
  for (const Piece& piece : pieces) {
    if (piece.placed.part == nullptr) run_on_cpu(kernel, piece.columns);
  }
  for (const Piece& piece : pieces) {
    if (piece.placed.part != nullptr && !is_followed_on_its_device(piece))
      collect(kernel, piece.placed);
  }
}

Share ThinRun::share_on(ActiveDevice& active, const Kernel& kernel,
                        const KeptParts::Part& part) const {
  return Share::of(kernel, part.on_device(), part.columns, input_.at(active.address_of(1)),
                   result_.at(active.address_of(0)));
}

void ThinRun::start(const Kernel& kernel, PlacedPart placed) {
  on_device(*pool_, placed.device, [&](ActiveDevice& active) {
    const Matrix pinned = input_.at(active.result_buffer(0));
    if (!is_in_place_) std::memcpy(pinned.data, input_.data, input_.span_bytes());
    copy_and_wait(active, Link::up, pinned,
                  pinned.at(active.address_of(stage_.is_solve() ? 0 : 1)));
    const Share share = share_on(active, kernel, *placed.part);
    check(active.device().launch(0, share.launches.all(), {cpu_kernel_}, only_fence(active)));
  });
}

void ThinRun::collect(const Kernel& kernel, PlacedPart placed) {
  on_device(*pool_, placed.device, [&](ActiveDevice& active) {
    spin_until([&] { return check(only_fence(active).poll()); }, spinning_for_a_thin_call);
    check(only_fence(active).wait());
    const Matrix pinned = result_.at(active.result_buffer(0));
    copy_and_wait(active, Link::down, pinned.at(active.address_of(0)), pinned);
    if (!is_in_place_) absorb(pinned, share_on(active, kernel, *placed.part).written);
  });
}

void ThinRun::run_on_cpu(const Kernel& kernel, Range columns) {
  const ConstMatrix part = stage_.a.block(0, columns.first, stage_.a.rows, columns.size());
  const Share share = Share::of(kernel, part, columns, input_, cpu_share_);
  for (const Launch& launch : share.launches.all()) cpu_kernel_(launch);
  if (!stage_.is_solve()) absorb(cpu_share_, share.written);
}

void ThinRun::absorb(ConstMatrix out, Block written) {
  Vectors::of(result_.block(written)).update(out.block(written), stage_.is_solve() ? 0 : 1);
}

}  // namespace tileblas
