#pragma once

#include <cstdint>
#include <vector>

#include "runtime/schedule/placement.hpp"

namespace tileblas {

/// How far each task's result is on its way to the host. All the devices share it, since a chain
/// may be spread over them.
class CommitOrder {
 public:
  enum class Stage : std::uint8_t { on_device, leaving, committed };

  /// The program's other tasks count as committed.
  CommitOrder(const TileProgram& program, const Tasks& tasks)
      : program_(program), stages_(program.grid_size(), Stage::committed) {
    for (const Task task : tasks) set(task, Stage::on_device);
  }

  void set(Task task, Stage stage) { stages_[program_.number_of(task)] = stage; }
  Stage of(Task task) const { return stages_[program_.number_of(task)]; }

  /// Of the task before it in its chain.
  Stage before(Task task) const {
    return task.row == 0 ? Stage::committed : of({task.row - 1, task.col});
  }

  /// False for a result that is not yet written.
  bool is_on_host(TileId tile) const {
    const std::optional<Task> producer = program_.producer(tile);
    return !producer || of(*producer) == Stage::committed;
  }

 private:
  const TileProgram& program_;
  std::vector<Stage> stages_;
};

}  // namespace tileblas
