// A block is some tasks whose accumulators stay on a device together while their inputs stream
// past.
#pragma once

#include <algorithm>
#include <limits>

#include "runtime/schedule/placement.hpp"

namespace tileblas {

/// As many slots as `budget` bytes hold, but no more than a device can use on this share.
Slots slots_to_reserve(const TileProgram& program, const Tasks& share, Index budget);

/// A block of p x q tasks uses each layer of p + q input tiles p * q times, so blocks are as large
/// and square as `slots` allows, beside room to prefetch a few layers.
std::vector<Tasks> cut_into_blocks(const TileProgram& program, const Tasks& share, Slots slots);

/// The order of a block's steps: by turn, and within a turn task by task.
struct LayerOrder {
  /// The layers in a turn. All their inputs must be cached at once, or they are fetched again.
  Index window = 1;
  /// Layer by layer, no task finishes before the block's last input arrives, and the link carries
  /// nothing down until it has carried everything up. So the last layers, the tail, share one turn.
  Index first_tail_layer = std::numeric_limits<Index>::max();
  /// Whether a task whose last step is admitted runs to its end before the others go on. Tasks then
  /// finish one by one, and each commit hides behind the next task.
  bool finishes_tasks_early = true;

  Index turn_of(Index layer) const { return std::min(layer, first_tail_layer) / window; }
};

LayerOrder layer_order(const TileProgram& program, const Tasks& block, Slots slots);

}  // namespace tileblas
