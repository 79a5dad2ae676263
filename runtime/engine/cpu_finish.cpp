#include "runtime/engine/cpu_finish.hpp"

#include <limits>
#include <vector>

#include "runtime/schedule/command.hpp"
#include "runtime/staging/host_copy.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {

void finish_on_cpu(const TileProgram& program, Ledger& ledger, CpuKernel cpu_kernel) {
  std::vector<std::byte> scratch(min_slots * program.slot_bytes());
  const auto in_slot = [&](Slot slot, ConstMatrix tile) {
    return device_layout(tile, scratch.data() + slot * program.slot_bytes());
  };
  // The CPU BLAS's integers may be too narrow for the caller's leading dimensions.
  const auto fetch = [&](Slot slot, TileId id) -> ConstMatrix {
    const ConstMatrix tile = program.input(id);
    if (tile.ld <= std::numeric_limits<std::int32_t>::max()) return tile;
    pack(tile, in_slot(slot, tile), Stores::through_cache);
    return in_slot(slot, tile);
  };

  for (const Task task : ledger.unfinished()) {
    const Matrix accumulator = in_slot(inputs_per_step, program.output(task).tile);
    for (Index index = 0; index < program.step_count(task); ++index) {
      const auto [kernel, inputs] = program.step(task, index);
      cpu_kernel({kernel, fetch(0, inputs[0]), fetch(1, inputs[1]), accumulator});
    }
    for (Index chunk = 0; chunk < chunk_count(accumulator); ++chunk) {
      ledger.commit(task, chunk, chunk_of(accumulator, chunk));
    }
  }
}

}  // namespace tileblas
