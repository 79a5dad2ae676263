#include "runtime/engine/ledger.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/staging/host_copy.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {

Ledger::Ledger(const TileProgram& program)
    : program_(program), first_chunk_(program.grid_size() + 1), pages_(program.whole_output()) {
  for (const Task task : all_tasks(program)) {
    first_chunk_[program.number_of(task) + 1] = chunk_count(program.output(task).tile);
  }
  std::partial_sum(first_chunk_.begin(), first_chunk_.end(), first_chunk_.begin());
  written_.resize(first_chunk_.back());
}

void Ledger::commit(Task task, Index chunk, ConstMatrix values) {
  std::uint8_t& written = written_[first_chunk_[program_.number_of(task)] + chunk];
  if (written != 0) return;
  const Output output = program_.output(task);
  pages_.fault_in(chunk_of(output.tile, chunk));
  unpack(values, output, chunk * columns_per_chunk(output.tile));
  written = 1;
}

Index Ledger::chunks_written(Task task) const {
  const Index number = program_.number_of(task);
  return std::count(written_.begin() + first_chunk_[number],
                    written_.begin() + first_chunk_[number + 1], 1);
}

bool Ledger::may_be_bypassed(Task task) const {
  const Output output = program_.output(task);
  return !program_.is_in_place() && output.beta == 0.0 && !output.triangle &&
         chunks_written(task) == 0;
}

void Ledger::close(Task task) {
  const Index number = program_.number_of(task);
  std::fill(written_.begin() + first_chunk_[number], written_.begin() + first_chunk_[number + 1],
            1);
}

bool Ledger::is_finished(Task task) const {
  const Index number = program_.number_of(task);
  return chunks_written(task) == first_chunk_[number + 1] - first_chunk_[number];
}

Tasks Ledger::unfinished() const {
  Tasks tasks = all_tasks(program_);
  std::erase_if(tasks, [this](Task task) { return is_finished(task); });
  return tasks;
}

bool Ledger::untouched() const { return std::ranges::count(written_, 1) == 0; }

}  // namespace tileblas
