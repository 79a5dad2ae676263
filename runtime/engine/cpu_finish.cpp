#include "runtime/engine/cpu_finish.hpp"

#include <limits>

#include "runtime/schedule/command.hpp"
#include "runtime/staging/host_copy.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {

CpuFinisher::CpuFinisher(const TileProgram& program, CpuKernel cpu_kernel)
    : program_(program),
      cpu_kernel_(cpu_kernel),
      scratch_(std::make_unique_for_overwrite<std::byte[]>(min_slots * program.slot_bytes())) {}

void CpuFinisher::run(Ledger& ledger) noexcept {
  for (Index col = 0; col < program_.task_cols(); ++col) {
    for (Index row = 0; row < program_.task_rows(); ++row) {
      if (!ledger.is_finished({row, col})) run({row, col}, ledger);
    }
  }
}

void CpuFinisher::run(Task task, Ledger& ledger) {
  const Matrix accumulator = in_slot(inputs_per_step, program_.output(task).tile);
  for (Index index = 0; index < program_.step_count(task); ++index) {
    const auto [kernel, inputs] = program_.step(task, index);
    cpu_kernel_({kernel, fetch(0, inputs[0]), fetch(1, inputs[1]), accumulator});
  }
  for (Index chunk = 0; chunk < chunk_count(accumulator); ++chunk) {
    ledger.commit(task, chunk, chunk_of(accumulator, chunk));
  }
}

Matrix CpuFinisher::in_slot(int slot, ConstMatrix tile) const {
  return device_layout(tile, scratch_.get() + slot * program_.slot_bytes());
}

// A tile is copied only if the CPU BLAS's integers may be too narrow for its leading dimension.
ConstMatrix CpuFinisher::fetch(int slot, TileId id) const {
  const ConstMatrix tile = program_.input(id);
  if (tile.ld <= std::numeric_limits<std::int32_t>::max()) return tile;
  pack(tile, in_slot(slot, tile), Stores::through_cache);
  return in_slot(slot, tile);
}

}  // namespace tileblas
