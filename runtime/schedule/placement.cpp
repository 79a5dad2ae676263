#include "runtime/schedule/placement.hpp"

#include <algorithm>
#include <span>
#include <tuple>

namespace tileblas {
namespace {

/// The first task, or the whole of its chain. The tasks are in the order of `all_tasks`.
std::span<const Task> first_piece(const TileProgram& program, std::span<const Task> tasks) {
  if (!program.is_in_place) return tasks.first(1);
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
  const bool tall = box.rows > box.cols && !program.is_in_place;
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

}  // namespace

Tasks all_tasks(const TileProgram& program) {
  Tasks tasks;
  tasks.reserve(program.grid_size());
  for (Index col = 0; col < program.task_cols; ++col) {
    for (Index row = 0; row < program.task_rows; ++row) {
      if (program.step_count({row, col}) > 0) tasks.push_back({row, col});
    }
  }
  return tasks;
}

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
  return program.is_in_place && !tasks.empty() &&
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
  if (program.is_deep() && !program.is_mixed)
    steps *= std::max<Index>(program.deep_tile_bytes / program.slot_bytes(), 1);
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

}  // namespace tileblas
