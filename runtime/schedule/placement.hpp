// Which device makes which output tiles, and in which groups.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "runtime/schedule/command.hpp"

namespace tileblas {

using Tasks = std::vector<Task>;

/// Column by column, which is an order in which they can run.
Tasks all_tasks(const TileProgram& program);

/// What one of a task's steps costs, in no particular unit.
double step_work(const TileProgram& program, Task task);
double work_of(const TileProgram& program, std::span<const Task> tasks);

/// Whether the tasks are all in one chain, as those of a factorisation are.
bool is_one_chain(const TileProgram& program, const Tasks& tasks);

/// How many devices these tasks can keep busy.
Index useful_devices(const TileProgram& program, const Tasks& tasks);

/// Divides tasks into `parts` compact shares of about equal work. Of several chains, none is cut.
/// A lone chain is dealt round the parts, task by task.
std::vector<Tasks> share_out(const TileProgram& program, Tasks tasks, int parts);

/// Cuts a share into blocks: tasks whose accumulators stay on the device together while their
/// inputs stream past. A block of p x q tasks uses each panel of p + q input tiles p * q times, so
/// blocks are as large and square as `slots` allows, beside room to prefetch a few panels.
std::vector<Tasks> cut_into_blocks(const TileProgram& program, const Tasks& share, Slots slots);

/// The order of a block's steps: by turn, and within a turn task by task.
struct PanelOrder {
  /// The panels in a turn. All their inputs must be cached at once, or they are fetched again.
  Index window = 1;
  /// Panel by panel, no task finishes before the block's last input arrives, and the link carries
  /// nothing down until it has carried everything up. So the last panels, the tail, share one turn.
  Index first_tail_panel = std::numeric_limits<Index>::max();

  Index turn_of(Index panel) const { return std::min(panel, first_tail_panel) / window; }
};

PanelOrder panel_order(const TileProgram& program, const Tasks& block, int slots);

/// As many slots as `budget` bytes hold, but no more than a device can use on this share.
Slots slots_to_reserve(const TileProgram& program, const Tasks& share, Index budget);

}  // namespace tileblas
