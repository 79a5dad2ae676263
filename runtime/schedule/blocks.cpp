// There are three kinds of block: of square tiles, of deep steps, and of one chain.
#include "runtime/schedule/blocks.hpp"

#include <cmath>
#include <set>
#include <tuple>

namespace tileblas {
namespace {

/// Prefetch is welcome while memory is plentiful, up to this depth.
constexpr Index most_layers_used = 16;

Index most_inputs_used(const Box& box) {
  return std::min(most_layers_used, box.steps) * (box.rows + box.cols);
}

/// As many slots of `bytes` each as are both useful and affordable, but at least `least`.
int slots_within(Index budget, Index bytes, Index useful, int least = min_slots) {
  constexpr Index most = std::numeric_limits<Slot>::max() / 2;
  return static_cast<int>(std::clamp<Index>(std::min(useful, budget / bytes), least, most));
}

/// That many deep slots, or as many as fit beside the general ones.
Slots with_deep_slots(const TileProgram& program, Index budget, Index general, Index deep) {
  const Index least_deep_bytes = inputs_per_step * program.deep_slot_bytes();
  const int taken = slots_within(budget - least_deep_bytes, program.slot_bytes(), general);
  return {taken, slots_within(budget - taken * program.slot_bytes(), program.deep_slot_bytes(),
                              deep, inputs_per_step)};
}

Index count_deep_inputs(const TileProgram& program, const Tasks& tasks) {
  std::set<TileId> tiles;
  for (const Task task : tasks) {
    for (Index index = 0; index < program.step_count(task); ++index) {
      for (const Input input : program.step(task, index).inputs) {
        if (program.is_deep(input.tile)) tiles.insert(input.tile);
      }
    }
  }
  return std::ssize(tiles);
}

Index last_layer_of(const TileProgram& program, Task task) {
  return program.step(task, program.step_count(task) - 1).layer;
}

Index last_layer_of(const TileProgram& program, const Tasks& block) {
  Index last = 0;
  for (const Task task : block) last = std::max(last, last_layer_of(program, task));
  return last;
}

struct Cuts {
  Index down = 0;
  Index across = 0;
};

/// The grid of blocks over `box` that fetches the fewest tiles, if a block of some height may be
/// `widest(height)` wide.
Cuts best_cuts(const Box& box, auto widest) {
  Cuts best{box.rows, box.cols};
  Index least_traffic = std::numeric_limits<Index>::max();
  for (Index down = 1; down <= box.rows; ++down) {
    const Index width = widest(ceil_div(box.rows, down));
    if (width < 1) continue;
    const Index across = ceil_div(box.cols, width);
    if (const Index traffic = box.rows * across + box.cols * down; traffic < least_traffic) {
      least_traffic = traffic;
      best = {down, across};
    }
  }
  return best;
}

/// Column by column, except that the first few columns go as growing squares: the first 2s tiles to
/// arrive then feed s * s tasks, and each later tile feeds more work than it takes to fetch. Each
/// column keeps the order of its rows.
void sort_for_quick_start(const TileProgram& program, Tasks& block, Index first_columns) {
  const Task corner = box_around(program, block).corner;
  const auto place = [=](Task task) {
    const Index row = task.row - corner.row;
    const Index col = task.col - corner.col;
    return std::tuple(std::max(col, first_columns - 1), std::max(row, col), row, col);
  };
  std::sort(block.begin(), block.end(), [&](Task a, Task b) { return place(a) < place(b); });
}

std::vector<Tasks> cut_as_grid(const TileProgram& program, const Tasks& share, Index first_columns,
                               auto widest) {
  const Box box = box_around(program, share);
  const Cuts cuts = best_cuts(box, widest);
  std::vector<Tasks> blocks(cuts.down * cuts.across);
  for (const Task task : share) {
    const Index i = (task.row - box.corner.row) * cuts.down / box.rows;
    const Index j = (task.col - box.corner.col) * cuts.across / box.cols;
    // Down one column of blocks and up the next, so that neighbours always share inputs.
    const bool goes_down = j % 2 == 0 || program.is_in_place;
    blocks[j * cuts.down + (goes_down ? i : cuts.down - 1 - i)].push_back(task);
  }
  std::erase_if(blocks, [](const Tasks& block) { return block.empty(); });
  for (Tasks& block : blocks) sort_for_quick_start(program, block, first_columns);
  return blocks;
}

namespace square {

constexpr Index first_columns = 4;

/// With a block's last n layers on the device, a task finishes every n steps, which is the time
/// that its download has. Four are enough on a fast link; eight also cover an output never touched
/// before.
constexpr Index most_layers_reserved = 8;

/// How many of a block's last layers are taken task by task. With fewer, the downloads fall behind.
/// With more, the device waits longer for its first inputs.
constexpr Index tail_layers = 3;

Slots reserve(const TileProgram& program, const Tasks& share, Index budget) {
  return {slots_within(budget, program.slot_bytes(),
                       most_inputs_used(box_around(program, share)) + std::ssize(share))};
}

std::vector<Tasks> cut(const TileProgram& program, const Tasks& share, Slots slots) {
  // This depth gives the layers as many slots as the accumulators.
  const auto balanced = static_cast<Index>(std::sqrt(slots.general / 8.0));
  const Index layers = std::clamp<Index>(
      balanced, 1, std::min(most_layers_reserved, box_around(program, share).steps));
  return cut_as_grid(program, share, first_columns, [&](Index height) {
    return (slots.general - layers * height) / (height + layers);
  });
}

/// If a chain's first task needs the last layer, as TRMM's does, the whole chain would wait for it.
bool begins_with_its_longest_task(const TileProgram& program, const Tasks& block) {
  return program.is_in_place &&
         last_layer_of(program, block.front()) == last_layer_of(program, block);
}

LayerOrder order(const TileProgram& program, const Tasks& block, Slots slots) {
  const Box box = box_around(program, block);
  const bool holds_all = std::ssize(block) + box.steps * (box.rows + box.cols) <= slots.general;
  if (holds_all && begins_with_its_longest_task(program, block)) return {.first_tail_layer = 0};
  return {.first_tail_layer = last_layer_of(program, block) + 1 - (holds_all ? tail_layers : 1)};
}

}  // namespace square

namespace deep {

/// A deep step is fast for the bytes that it reads, so a block starts on this many columns at once.
constexpr Index first_columns = 8;
constexpr Index spare_inputs = 2;

/// The input slots that a block needs. A layer keeps an input for each row, but a column's is done
/// with once that column is, so the slots of the first few serve all the rest.
Index inputs_of(Index height, Index width) {
  return height + std::min(width + spare_inputs, first_columns + 1);
}

/// The layers of ordinary inputs that a block has room for, beside its accumulators.
Index ordinary_layers(const TileProgram& program) { return program.is_mixed ? 2 : 0; }

Index general_slots_of(const TileProgram& program, Index height, Index width) {
  return height * width + ordinary_layers(program) * (height + width);
}

// The general slots are those of the best block that fits beside its deep inputs.
Slots reserve(const TileProgram& program, const Tasks& share, Index budget) {
  const Box box = box_around(program, share);
  if (box.rows == 0) return with_deep_slots(program, budget, 0, 0);
  const Index useful = count_deep_inputs(program, share) + spare_inputs;
  const Index plenty = std::ssize(share) + (program.is_mixed ? most_inputs_used(box) : 0);
  if (plenty * program.slot_bytes() + useful * program.deep_slot_bytes() <= budget)
    return with_deep_slots(program, budget, plenty, useful);

  const auto bytes = [&](Index height, Index width) {
    return inputs_of(height, width) * program.deep_slot_bytes() +
           general_slots_of(program, height, width) * program.slot_bytes();
  };
  const Cuts cuts = best_cuts(box, [&](Index height) {
    Index width = box.cols;
    while (width > 0 && bytes(height, width) > budget) --width;
    return width;
  });
  return with_deep_slots(
      program, budget,
      general_slots_of(program, ceil_div(box.rows, cuts.down), ceil_div(box.cols, cuts.across)),
      std::min(useful, most_inputs_used(box) + spare_inputs));
}

std::vector<Tasks> cut(const TileProgram& program, const Tasks& share, Slots slots) {
  const Index layers = ordinary_layers(program);
  return cut_as_grid(program, share, first_columns, [&](Index height) {
    const Index width = (slots.general - layers * height) / (height + layers);
    return inputs_of(height, width) <= slots.deep
               ? width
               : std::min(width, slots.deep - height - spare_inputs);
  });
}

// One step lasts long enough to hide a download. And a task that ran ahead would have the next
// layer's inputs evicted before this one's slots are free. But a mixed program gains by that, since
// its slow kernels on the diagonal then run beside deep ones.
LayerOrder order(const TileProgram& program, const Tasks& /*block*/, Slots /*slots*/) {
  return {.finishes_tasks_early = program.is_mixed};
}

}  // namespace deep

namespace chain {

/// Enough slots for the tiles that only one task reads, so that their uploads never pause.
constexpr Index most_private_inputs = 4;

/// The most tiles that a run of a chain shares, beside its own results.
Index shared_inputs(const TileProgram& program, const Tasks& run) {
  Index count = 0;
  for (TileId id = 0; id < program.input_count && !program.is_deep(id); ++id) {
    const InputTile tile = program.input(id);
    const std::optional<Task>& producer = tile.producer;
    const bool is_earlier_result = producer && producer->col == run.back().col &&
                                   producer->row < run.back().row &&
                                   !std::ranges::binary_search(run, producer->row, {}, &Task::row);
    if (producer ? is_earlier_result : tile.readers != Readers::one_task) ++count;
  }
  return count;
}

/// A run keeps a deep input for each of its tasks while the others stream past. A longer one would
/// save little packing, and would start later.
constexpr Index most_deep_inputs_streamed = 32;

Slots reserve(const TileProgram& program, const Tasks& share, Index budget) {
  const Index useful = shared_inputs(program, share) + most_private_inputs + std::ssize(share);
  if (!program.is_deep()) return {slots_within(budget, program.slot_bytes(), useful)};
  Index deep = count_deep_inputs(program, share) + inputs_per_step;
  if (useful * program.slot_bytes() + deep * program.deep_slot_bytes() > budget) {
    deep = std::min({deep, most_deep_inputs_streamed,
                     budget / (program.slot_bytes() + program.deep_slot_bytes())});
  }
  const Index general = (budget - deep * program.deep_slot_bytes()) / program.slot_bytes();
  return with_deep_slots(program, budget, std::min(useful, general), deep);
}

bool holds_deep_inputs(const TileProgram& program, const Tasks& run, Slots slots) {
  return !program.is_deep() || count_deep_inputs(program, run) <= slots.deep;
}

bool holds_all(const TileProgram& program, const Tasks& run, Slots slots) {
  return std::ssize(run) + shared_inputs(program, run) + inputs_per_step <= slots.general &&
         holds_deep_inputs(program, run, slots);
}

/// The slots that limit a run's length.
Index scarce_slots(const TileProgram& program, const Tasks& run, Slots slots) {
  return holds_deep_inputs(program, run, slots) ? slots.general
                                                : std::min(slots.general, slots.deep);
}

/// Runs of equal length, in the chain's order. Each reads every earlier result once, so they are as
/// long as the slots allow, beside some room for prefetch.
std::vector<Tasks> cut(const TileProgram& program, const Tasks& share, Slots slots) {
  if (holds_all(program, share, slots)) return {share};
  const Index length = std::ssize(share), room = scarce_slots(program, share, slots);
  const Index spare = std::clamp<Index>(room / 3, inputs_per_step, most_layers_used);
  std::vector<Tasks> runs(ceil_div(length, std::max<Index>(room - spare, 1)));
  for (Index i = 0; i < length; ++i) runs[i * std::ssize(runs) / length].push_back(share[i]);
  return runs;
}

// Task by task, a chain starts and finishes soonest. Half the spare slots are left for prefetch.
LayerOrder order(const TileProgram& program, const Tasks& block, Slots slots) {
  if (holds_all(program, block, slots)) return {.first_tail_layer = 0};
  return {.window =
              std::max<Index>(1, (scarce_slots(program, block, slots) - std::ssize(block)) / 2)};
}

}  // namespace chain

struct BlockKind {
  decltype(&slots_to_reserve) reserve;
  decltype(&cut_into_blocks) cut;
  decltype(&layer_order) order;
};

BlockKind kind_for(const TileProgram& program, const Tasks& tasks) {
  if (is_one_chain(program, tasks)) return {chain::reserve, chain::cut, chain::order};
  if (program.is_deep()) return {deep::reserve, deep::cut, deep::order};
  return {square::reserve, square::cut, square::order};
}

}  // namespace

Slots slots_to_reserve(const TileProgram& program, const Tasks& share, Index budget) {
  return kind_for(program, share).reserve(program, share, budget);
}

std::vector<Tasks> cut_into_blocks(const TileProgram& program, const Tasks& share, Slots slots) {
  return share.empty() ? std::vector<Tasks>() : kind_for(program, share).cut(program, share, slots);
}

LayerOrder layer_order(const TileProgram& program, const Tasks& block, Slots slots) {
  return kind_for(program, block).order(program, block, slots);
}

}  // namespace tileblas
