// Which device makes which output tiles, and in which groups.
#pragma once

#include <span>
#include <vector>

#include "runtime/program.hpp"

namespace tileblas {

using Tasks = std::vector<Task>;

/// Column by column, which is an order in which they can run.
Tasks all_tasks(const TileProgram& program);

/// What one of a task's steps costs, in no particular unit.
double step_work(const TileProgram& program, Task task);
double work_of(const TileProgram& program, std::span<const Task> tasks);

/// How many devices these tasks can keep busy.
Index useful_devices(const TileProgram& program, const Tasks& tasks);

/// Divides tasks into `parts` compact shares of about equal work. No chain is cut.
std::vector<Tasks> share_out(const TileProgram& program, Tasks tasks, int parts);

/// Cuts a share into blocks: tasks whose accumulators stay on the device together while their
/// inputs stream past. A block of p x q tasks uses each panel of p + q input tiles p * q times, so
/// blocks are as large and square as `slots` allows, beside room to prefetch a few panels.
std::vector<Tasks> cut_into_blocks(const TileProgram& program, const Tasks& share, int slots);

/// Panel by panel, no task of a block finishes before its last input arrives, and the link carries
/// nothing down until it has carried everything up. So the block's last panels, its tail, are taken
/// task by task. Unless `slots` hold all its inputs, that is only the last panel, or tiles would be
/// evicted between two tasks that need them.
Index first_tail_panel(const TileProgram& program, const Tasks& block, int slots);

/// As many slots as `budget` bytes hold, but no more than a device can use on this share.
int slots_to_reserve(const TileProgram& program, const Tasks& share, Index budget);

}  // namespace tileblas
