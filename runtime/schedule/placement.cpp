#include "runtime/schedule/placement.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <tuple>

namespace tileblas {
namespace {

/// The smallest box of tasks and steps around some tasks.
struct Box {
  Task corner;
  Index rows = 0;
  Index cols = 0;
  Index steps = 0;
};

Box box_around(const TileProgram& program, std::span<const Task> tasks) {
  if (tasks.empty()) return {};
  Task low = tasks.front();
  Task high = low;
  Index steps = 0;
  for (const Task task : tasks) {
    low = {std::min(low.row, task.row), std::min(low.col, task.col)};
    high = {std::max(high.row, task.row), std::max(high.col, task.col)};
    steps = std::max(steps, program.step_count(task));
  }
  return {low, high.row - low.row + 1, high.col - low.col + 1, steps};
}

/// The first task, or the whole of its chain. The tasks are in the order of `all_tasks`.
std::span<const Task> first_piece(const TileProgram& program, std::span<const Task> tasks) {
  if (!program.is_in_place()) return tasks.first(1);
  return {tasks.begin(),
          std::ranges::find_if(tasks, [&](Task task) { return task.col != tasks.front().col; })};
}

/// Recursive bisection, always across the longer side.
void bisect(const TileProgram& program, std::span<Task> tasks, std::span<Tasks> shares) {
  if (shares.size() == 1) {
    shares.front().assign(tasks.begin(), tasks.end());
    return;
  }
  const Box box = box_around(program, tasks);
  const bool tall = box.rows > box.cols && !program.is_in_place();
  std::sort(tasks.begin(), tasks.end(), [tall](Task a, Task b) {
    return tall ? std::tie(a.row, a.col) < std::tie(b.row, b.col)
                : std::tie(a.col, a.row) < std::tie(b.col, b.row);
  });

  const std::size_t half = shares.size() / 2;
  double due =
      work_of(program, tasks) * static_cast<double>(half) / static_cast<double>(shares.size());
  std::size_t cut = 0;
  while (cut < tasks.size()) {
    const std::span<const Task> piece = first_piece(program, tasks.subspan(cut));
    const double work = work_of(program, piece);
    if (work > 2 * due) break;
    due -= work;
    cut += piece.size();
  }
  bisect(program, tasks.first(cut), shares.first(half));
  bisect(program, tasks.subspan(cut), shares.subspan(half));
}

/// With a block's last n panels on the device, a task finishes every n steps, which is the time
/// that its download has. Four are enough on a fast link; eight also cover an output never touched
/// before.
constexpr Index most_panels_reserved = 8;

/// Further prefetch is welcome while memory is plentiful, up to this depth.
constexpr Index most_panels_used = 16;

/// How many of a block's last panels are taken task by task. With fewer, the downloads fall behind.
/// With more, the device waits longer for its first inputs.
constexpr Index tail_panels = 3;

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

/// A deep step is fast for the bytes that it reads, so a block starts on this many columns at once.
constexpr Index first_deep_columns = 8;
constexpr Index spare_deep_inputs = 2;

/// The input slots that a deep program's block needs. A panel keeps an input for each row, but a
/// column's is done with once that column is, so the slots of the first few serve all the rest.
Index deep_inputs(Index height, Index width) {
  return height + std::min(width + spare_deep_inputs, first_deep_columns + 1);
}

Cuts cuts_within(const Box& box, Slots slots) {
  if (slots.accumulators > 0) {
    return best_cuts(box, [&](Index height) {
      const Index width = slots.accumulators / height;
      return deep_inputs(height, width) <= slots.general
                 ? width
                 : slots.general - height - spare_deep_inputs;
    });
  }
  // This depth gives the panels as many slots as the accumulators.
  const auto balanced = static_cast<Index>(std::sqrt(slots.general / 8.0));
  const Index panels = std::clamp<Index>(balanced, 1, std::min(most_panels_reserved, box.steps));
  return best_cuts(
      box, [&](Index height) { return (slots.general - panels * height) / (height + panels); });
}

/// The accumulators of the best block that `budget` bytes hold beside that block's inputs.
Index deep_accumulators(const TileProgram& program, const Box& box, Index budget) {
  if (box.rows == 0) return 1;
  const Index input = program.general_slot_bytes();
  const Cuts cuts = best_cuts(box, [&](Index height) {
    Index width = box.cols;
    while (width > 0 &&
           deep_inputs(height, width) * input + height * width * program.accumulator_bytes() >
               budget)
      --width;
    return width;
  });
  return ceil_div(box.rows, cuts.down) * ceil_div(box.cols, cuts.across);
}

/// Column by column, except that the first few columns go as growing squares: the first 2s tiles to
/// arrive then feed s * s tasks, and each later tile feeds more work than it takes to fetch. Each
/// column keeps the order of its rows.
void sort_for_quick_start(const TileProgram& program, Tasks& block) {
  const Index last_square_col = program.is_deep() ? first_deep_columns - 1 : 3;
  const Task corner = box_around(program, block).corner;
  const auto place = [=](Task task) {
    const Index row = task.row - corner.row;
    const Index col = task.col - corner.col;
    return std::tuple(std::max(col, last_square_col), std::max(row, col), row, col);
  };
  std::sort(block.begin(), block.end(), [&](Task a, Task b) { return place(a) < place(b); });
}

/// Enough slots for the tiles that only one task reads, so that their uploads never pause.
constexpr Index most_private_inputs = 4;

/// The most tiles that a run of a chain shares, beside its own results.
Index shared_inputs(const TileProgram& program, const Tasks& run) {
  Index count = 0;
  for (TileId tile = 0; tile < program.input_count(); ++tile) {
    const std::optional<Task> producer = program.producer(tile);
    const bool is_earlier_result = producer && producer->col == run.back().col &&
                                   producer->row < run.back().row &&
                                   !std::ranges::binary_search(run, producer->row, {}, &Task::row);
    if (producer ? is_earlier_result : !program.is_private(tile)) ++count;
  }
  return count;
}

/// Runs of equal length, in the chain's order. Each reads every earlier result once, so they are as
/// long as `slots` allows, beside some room for prefetch.
std::vector<Tasks> cut_chain(const TileProgram& program, const Tasks& chain, int slots) {
  const Index length = std::ssize(chain);
  if (length + shared_inputs(program, chain) + inputs_per_step <= slots) return {chain};
  const Index spare = std::clamp<Index>(slots / 3, inputs_per_step, most_panels_used);
  std::vector<Tasks> runs(ceil_div(length, slots - spare));
  for (Index i = 0; i < length; ++i) runs[i * std::ssize(runs) / length].push_back(chain[i]);
  return runs;
}

}  // namespace

Tasks all_tasks(const TileProgram& program) {
  Tasks tasks;
  tasks.reserve(program.grid_size());
  for (Index col = 0; col < program.task_cols(); ++col) {
    for (Index row = 0; row < program.task_rows(); ++row) {
      if (program.step_count({row, col}) > 0) tasks.push_back({row, col});
    }
  }
  return tasks;
}

double step_work(const TileProgram& program, Task task) {
  return static_cast<double>(program.output(task).tile.value_bytes());
}

double work_of(const TileProgram& program, std::span<const Task> tasks) {
  double work = 0;
  for (const Task task : tasks) {
    work += step_work(program, task) * static_cast<double>(program.step_count(task));
  }
  return work;
}

bool is_one_chain(const TileProgram& program, const Tasks& tasks) {
  return program.is_in_place() && !tasks.empty() &&
         std::ranges::all_of(tasks, [&](Task task) { return task.col == tasks.front().col; });
}

Index useful_devices(const TileProgram& program, const Tasks& tasks) {
  Index pieces = 0;
  for (std::span rest = tasks; !rest.empty(); ++pieces) {
    rest = rest.subspan(first_piece(program, rest).size());
  }
  if (is_one_chain(program, tasks)) pieces = std::ssize(tasks);
  Index steps = 0;
  for (const Task task : tasks) steps += program.step_count(task);
  // A deep step does the work of as many as its inputs are larger than its accumulator.
  if (program.is_deep()) steps *= program.slot_bytes() / program.accumulator_bytes();
  constexpr int steps_to_fill_a_device = 2 * max_lane_depth;
  return std::min(pieces, ceil_div(steps, steps_to_fill_a_device));
}

std::vector<Tasks> share_out(const TileProgram& program, Tasks tasks, int parts) {
  std::vector<Tasks> shares(parts);
  if (!is_one_chain(program, tasks)) {
    bisect(program, tasks, shares);
    return shares;
  }
  for (std::size_t i = 0; i < tasks.size(); ++i) shares[i % parts].push_back(tasks[i]);
  return shares;
}

std::vector<Tasks> cut_into_blocks(const TileProgram& program, const Tasks& share, Slots slots) {
  if (share.empty()) return {};
  if (is_one_chain(program, share)) return cut_chain(program, share, slots.general);
  const Box box = box_around(program, share);
  const Cuts cuts = cuts_within(box, slots);

  std::vector<Tasks> blocks(cuts.down * cuts.across);
  for (const Task task : share) {
    const Index i = (task.row - box.corner.row) * cuts.down / box.rows;
    const Index j = (task.col - box.corner.col) * cuts.across / box.cols;
    // Down one column of blocks and up the next, so that neighbours always share inputs.
    const bool goes_down = j % 2 == 0 || program.is_in_place();
    blocks[j * cuts.down + (goes_down ? i : cuts.down - 1 - i)].push_back(task);
  }
  std::erase_if(blocks, [](const Tasks& block) { return block.empty(); });

  for (Tasks& block : blocks) sort_for_quick_start(program, block);
  return blocks;
}

PanelOrder panel_order(const TileProgram& program, const Tasks& block, int slots) {
  if (is_one_chain(program, block)) {
    // Task by task, a chain starts and finishes soonest. Half the spare slots are left for
    // prefetch.
    const Index spare = slots - std::ssize(block);
    if (shared_inputs(program, block) + inputs_per_step <= spare) return {.first_tail_panel = 0};
    return {.window = std::max<Index>(1, spare / 2)};
  }

  // One deep step lasts long enough to hide a download.
  if (program.is_deep()) return {};

  Index last_panel = 0;
  for (const Task task : block) {
    last_panel = std::max(last_panel, program.panel(task, program.step_count(task) - 1));
  }
  const Box box = box_around(program, block);
  const bool holds_all = std::ssize(block) + box.steps * (box.rows + box.cols) <= slots;
  // If a chain's first task needs the last panel, as TRMM's does, the whole chain would wait for
  // it.
  const Task first = block.front();
  if (holds_all && program.is_in_place() &&
      program.panel(first, program.step_count(first) - 1) == last_panel)
    return {.first_tail_panel = 0};
  return {.first_tail_panel = last_panel + 1 - (holds_all ? tail_panels : 1)};
}

Slots slots_to_reserve(const TileProgram& program, const Tasks& share, Index budget) {
  const Box box = box_around(program, share);
  const Index inputs = is_one_chain(program, share)
                           ? shared_inputs(program, share) + most_private_inputs
                           : std::min(most_panels_used, box.steps) * (box.rows + box.cols);
  const Index accumulators = program.is_deep() ? deep_accumulators(program, box, budget) : 0;
  const Index useful = program.is_deep() ? inputs + spare_deep_inputs : inputs + std::ssize(share);
  const Index affordable =
      (budget - accumulators * program.accumulator_bytes()) / program.general_slot_bytes();
  constexpr Index most = std::numeric_limits<Slot>::max() / 2;
  return {static_cast<int>(std::clamp<Index>(std::min(useful, affordable), min_slots, most)),
          static_cast<int>(std::min(accumulators, most))};
}

}  // namespace tileblas
