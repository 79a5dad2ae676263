// What a routine tells the runtime: the steps that make each output tile.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "runtime/kernel.hpp"
#include "runtime/matrix.hpp"

namespace tileblas {

/// Numbers a program's input tiles from 0.
using TileId = Index;

/// A task makes one output tile. Tasks that share a row or a column tend to share inputs.
struct Task {
  Index row = 0;
  Index col = 0;

  friend bool operator==(const Task&, const Task&) = default;
};

inline constexpr int inputs_per_step = 2;

/// One kernel, applied to a task's accumulator and to input tiles. A task's first step must not
/// read the accumulator.
struct Step {
  Kernel kernel;
  std::array<TileId, inputs_per_step> inputs{};
};

/// Where a finished accumulator goes: tile = accumulator + beta * tile.
///
/// The caller's old values therefore never travel, and change once, to their final value.
struct Output {
  Matrix tile;
  Scalar beta = 0;
  std::optional<Uplo> triangle;  ///< If only that part of a square tile is to be touched.
  bool has_real_diagonal = false;
};

/// A call cut into tiles. Steps are computed on demand, and each task runs its steps in order.
class TileProgram {
 public:
  virtual ~TileProgram() = default;

  virtual Index task_rows() const = 0;
  virtual Index task_cols() const = 0;
  /// Zero where the grid has no task, as in the other triangle of a symmetric output.
  virtual Index step_count(Task task) const = 0;
  virtual Step step(Task task, Index index) const = 0;
  virtual Output output(Task task) const = 0;

  /// What the outputs are tiles of, if every element of it is written.
  virtual std::optional<Matrix> whole_output() const { return std::nullopt; }

  /// Steps of one panel share their inputs, so they are fetched together. Rises with `index`.
  virtual Index panel(Task /*task*/, Index index) const { return index; }

  /// Whether the output overwrites an input. Each column of tasks is then a chain, which shares no
  /// output with another. Its tiles are committed whole and in the order of their rows, so a task
  /// may read the results of those above it, and the old values of its own tile and those below.
  virtual bool is_in_place() const { return false; }

  /// The input that is a task's result, if later tasks read it. They may from its last panel on.
  virtual std::optional<TileId> result(Task /*task*/) const { return std::nullopt; }

  virtual Index input_count() const = 0;
  virtual ConstMatrix input(TileId tile) const = 0;

  /// The device memory that the largest tile takes.
  virtual Index slot_bytes() const = 0;

  Index grid_size() const { return task_rows() * task_cols(); }
  Index number_of(Task task) const { return task.row + task.col * task_rows(); }
};

/// A call whose tile edge the runtime has yet to choose.
struct Problem {
  /// The edge of the cube with as many products: (m * n * k)^(1/3).
  Index size = 0;
  std::function<std::unique_ptr<TileProgram>(Index edge)> cut;
  /// For `host` devices, and to finish what no device could.
  CpuKernel cpu_kernel;
};

}  // namespace tileblas
