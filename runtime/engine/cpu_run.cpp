#include "runtime/engine/cpu_run.hpp"

#include <cstdlib>
#include <limits>
#include <utility>

#include "runtime/device.hpp"
#include "runtime/engine/thin_run.hpp"
#include "runtime/schedule/tiling.hpp"
#include "runtime/staging/host_copy.hpp"
#include "runtime/support/log.hpp"

namespace tileblas {
namespace {

/// Host memory stands for the device's. There is no library to leave the call to, so only a refusal
/// with an `info` ends it.
class WholeCpuRun final : public CpuRun {
 public:
  WholeCpuRun(const WholeStage& stage, CpuKernel cpu_kernel)
      : cpu_kernel_(cpu_kernel),
        memory_(static_cast<std::byte*>(std::aligned_alloc(slot_alignment, stage.outline().bytes)),
                std::free) {
    if (!memory_) throw std::bad_alloc();
    task_ = stage.lay_out({memory_.get(), cpu_kernel, /*is_last_resort=*/true});
  }

  bool finish() noexcept override {
    for (const auto& [from, to] : task_.uploads) pack_with_zeros(from, to);
    Index info = 0;
    for (auto step = task_.steps.begin(); step != task_.steps.end() && info == 0; ++step)
      info = std::visit([this](const auto& each) { return this->run(each); }, *step);
    task_.report(info);
    has_failed_ = info != 0;
    if (has_failed_) return true;
    for (const auto& [values, write] : task_.results) write(values);
    return true;
  }

  bool has_failed() const override { return has_failed_; }

 private:
  Index run(const Launch& launch) const { return cpu_kernel_(launch), 0; }

  static Index run(const WholeTask::Inspection& inspection) try {
    if (!inspection.is_needed()) return 0;
    return inspection.judge(inspection.on_device).value_or(Refusal{}).info;
  } catch (const std::exception& error) {
    log::die("cannot finish a call on the CPU: ", error.what());
  }

  CpuKernel cpu_kernel_;
  Buffer memory_;
  WholeTask task_;
  bool has_failed_ = false;
};

std::unique_ptr<CpuRun> cpu_run_of(const WholeStage& stage, CpuKernel cpu_kernel) {
  return std::make_unique<WholeCpuRun>(stage, cpu_kernel);
}

std::unique_ptr<CpuRun> cpu_run_of(const ThinStage& stage, CpuKernel cpu_kernel) {
  return std::make_unique<ThinRun>(stage, cpu_kernel);
}

std::unique_ptr<CpuRun> cpu_run_of(const TiledStage& stage, CpuKernel cpu_kernel) {
  return std::make_unique<TiledCpuRun>(choose_tiling(stage, {}, unlimited).value().program,
                                       cpu_kernel);
}

}  // namespace

std::unique_ptr<CpuRun> CpuRun::of(const Stage& stage, CpuKernel cpu_kernel) {
  return std::visit([=](const auto& each) { return cpu_run_of(each, cpu_kernel); }, stage);
}

TiledCpuRun::TiledCpuRun(std::shared_ptr<TileProgram> program, CpuKernel cpu_kernel)
    : program_(std::move(program)),
      cpu_kernel_(cpu_kernel),
      scratch_(std::make_unique_for_overwrite<std::byte[]>((min_slots + 1) * slot_bytes())),
      ledger_(*program_) {}

bool TiledCpuRun::finish() noexcept {
  while (true) {
    for (Index col = 0; col < program_->task_cols; ++col) {
      for (Index row = 0; row < program_->task_rows; ++row) {
        if (!ledger_.is_finished({row, col})) run({row, col});
      }
    }
    const TileProgram::Sequel sequel = program_->finish_pass(cpu_kernel_);
    if (sequel != TileProgram::Sequel::another_pass) return sequel == TileProgram::Sequel::done;
    ledger_.restart();
  }
}

void TiledCpuRun::run(Task task) {
  const Output output = program_->output(task);
  const Matrix accumulator = in_slot(inputs_per_step, output.tile);
  Note* const notes = program_->notes_in(accumulator.data);
  for (Index step = 0; step < program_->step_count(task); ++step) {
    const auto [a, b] = program_->step(task, step).inputs;
    auto* const input_notes = const_cast<Note*>(program_->input(a.tile).notes.data());
    const Launches launches = program_->kernels(
        task, step, {{fetch(0, a), fetch(1, b)}, accumulator, input_notes, notes});
    for (const Launch& launch : launches.all()) cpu_kernel_(launch);
  }
  const Matrix values = output.part ? accumulator.block(*output.part) : accumulator;
  if (program_->is_in_place &&
      ledger_.accept(task, values, notes) == TileProgram::Acceptance::end_pass)
    return;
  for (Index chunk = 0; chunk < chunk_count(values); ++chunk)
    ledger_.commit(task, chunk, chunk_of(values, chunk));
}

Matrix TiledCpuRun::in_slot(int slot, ConstMatrix tile) const {
  return device_layout(tile, scratch_.get() + slot * slot_bytes());
}

// A tile is copied only if kernels must make it, or if the CPU BLAS's integers may be too narrow
// for its leading dimension.
ConstMatrix TiledCpuRun::fetch(int slot, Input input) const {
  const ConstMatrix tile = program_->input(input.tile).matrix;
  if (program_->is_deep(input.tile)) {
    const Gathering gathering =
        program_->gather(input.tile, in_slot(slot, tile).data, in_slot(min_slots, tile).data);
    if (!gathering.kernels.all().empty()) {
      for (const auto& [from, to] : gathering.pieces.all())
        pack(program_->input(from.tile).matrix.block(program_->block_of(from)), to,
             Stores::through_cache);
      for (const Launch& launch : gathering.kernels.all()) cpu_kernel_(launch);
      return in_slot(slot, tile);
    }
  }
  if (tile.ld <= std::numeric_limits<std::int32_t>::max()) return tile;
  const Block part = program_->block_of(input);
  pack(tile.block(part), in_slot(slot, tile).block(part), Stores::through_cache);
  return in_slot(slot, tile);
}

}  // namespace tileblas
