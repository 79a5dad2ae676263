// What a routine tells the runtime: the steps that make each output tile.
#pragma once

#include <array>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>

#include "runtime/kernel.hpp"
#include "runtime/matrix.hpp"
#include "runtime/support/short_list.hpp"

namespace tileblas {

/// Numbers a program's input tiles from 0.
using TileId = Index;

/// A task makes one output tile. Tasks that share a row or a column tend to share inputs.
struct Task {
  Index row = 0;
  Index col = 0;

  friend bool operator==(const Task&, const Task&) = default;
};

/// A stretch along a long tile, so that only what is read need travel. The default is all of a
/// tile that is never divided.
struct Range {
  Index first = 0;
  Index end = 1;

  Index size() const { return end - first; }
  bool covers(Range other) const { return first <= other.first && other.end <= end; }
};

struct Input {
  TileId tile = 0;
  Range part;
};

/// What a step reads. One that needs only one tile names it twice.
inline constexpr int inputs_per_step = 2;
using Inputs = std::array<Input, inputs_per_step>;

/// Where a step's tiles are, on a device or on the host. Each is whole, even if only a part is
/// there.
struct Operands {
  std::array<ConstMatrix, inputs_per_step> inputs;
  Matrix accumulator;
  Note* input_notes = nullptr;  ///< Of the first input; only to be read.
  Note* notes = nullptr;        ///< Of the accumulator.
};

/// The kernels of one step, in their order. One that ends in a panel of QR has the most.
class Launches : public ShortList<Launch, 29> {
 public:
  Launches() = default;
  Launches(std::initializer_list<Launch> launches) {
    for (const Launch& launch : launches) add(launch);
  }

  /// One with nothing to write is left out.
  void add(const Launch& launch) {
    if (launch.c.rows > 0 && launch.c.cols > 0) ShortList::add(launch);
  }
};

/// Where a finished accumulator goes: tile = accumulator + beta * tile.
///
/// The caller's old values therefore change once, to their final value.
struct Output {
  Matrix tile;
  Scalar beta = 0;
  std::optional<Block> part;     ///< If only that is to be written. It must be in place.
  std::optional<Uplo> triangle;  ///< If only that side of the diagonal is to be touched.
  Index diagonal_row = 0;        ///< Where the diagonal crosses the first column that is written.
  Diag diag = Diag::non_unit;    ///< A unit diagonal is not touched.
  bool has_real_diagonal = false;
  Index note_count = 0;

  Matrix written() const { return part ? tile.block(*part) : tile; }
};

/// What a step reads, and when.
struct Step {
  Inputs inputs;
  /// Steps of one layer share their inputs, so they are fetched together. It rises along a task. A
  /// result may be read from its task's last layer on, and that never falls along a chain.
  Index layer = 0;
  bool is_urgent = false;  ///< Many others wait for it, so it has a lane of its own.
};

/// Who reads a tile, and so whether it is worth caching.
enum class Readers : std::uint8_t { one_task, one_pass, every_pass };

struct InputTile {
  ConstMatrix matrix;
  Readers readers = Readers::one_pass;
  std::optional<Task> producer;  ///< The task whose result it is.
  std::span<const Note> notes;   ///< The host's copy of those that travel with it.
  Op lines = Op::none;           ///< A deep step sums along the rows of op(matrix), for this op.
};

/// A part of an ordinary input, and its place in the slot of a deep one.
struct Piece {
  Input from;
  Matrix to;
};

/// A deep input is at most this many tiles long.
inline constexpr Index most_pieces = 16;

/// How a deep input is put together on a device: its pieces are copied, and then the kernels run.
/// One that has no pieces is fetched like any other.
struct Gathering {
  ShortList<Piece, most_pieces> pieces;
  Launches kernels;
};

/// Stands for a device's address, where only sizes matter.
inline std::byte* nowhere() { return reinterpret_cast<std::byte*>(std::uintptr_t{1} << 48); }

/// What holds for the whole of a program.
struct ProgramTraits {
  Index task_rows = 0;
  Index task_cols = 0;
  Index input_count = 0;
  /// What the outputs are tiles of, if every element of it is written.
  std::optional<Matrix> whole_output;
  /// Whether the output overwrites an input. Each column of tasks is then a chain, which shares no
  /// output with another. Its tiles are committed whole and in the order of their rows, so a task
  /// may read the results of those above it, and the old values of its own tile and those below.
  bool is_in_place = false;

  // A slot of device memory holds the largest tile, then its notes.
  Index tile_bytes = 0;
  Index note_bytes = 0;

  /// A deep program is cut for emulation. Its inputs from this one on are deep: each is as long as
  /// many tiles, and a step that reads two of them is one GEMM.
  TileId first_deep_input = std::numeric_limits<TileId>::max();
  // They have slots of their own, which hold the largest of them, then its planes.
  Index deep_tile_bytes = 0;
  Index planes_bytes = 0;
  /// Whether the routine has ordinary steps even when it is cut deep, as near a triangle's
  /// diagonal. Its native program says so too.
  bool is_mixed = false;

  int lanes = 2;  ///< That keep a GPU busy with the steps that are not urgent.
  bool has_urgent_steps = false;
  bool moves_elements = false;  ///< Whether it has kernels of `Feature::elements`.
  bool needs_solver = false;    ///< Likewise, of `Feature::solver`.
  bool must_fit = false;        ///< Whether it gains only if all its inputs stay on the device.

  Index grid_size() const { return task_rows * task_cols; }
  Index number_of(Task task) const { return task.row + task.col * task_rows; }
  bool is_deep() const { return first_deep_input < input_count; }
  bool has_ordinary_inputs() const { return first_deep_input > 0; }
  bool is_deep(TileId tile) const { return tile >= first_deep_input; }
  bool is_deep(const Step& step) const { return is_deep(step.inputs[0].tile); }
  Index slot_bytes() const { return tile_bytes + note_bytes; }
  Index deep_slot_bytes() const { return deep_tile_bytes + planes_bytes; }
  Note* notes_in(std::byte* slot) const { return reinterpret_cast<Note*>(slot + tile_bytes); }
  /// The device memory to leave for a solver's workspace, which may be as large as a slot.
  Index solver_bytes() const { return needs_solver ? slot_bytes() : 0; }
};

/// A call cut into tiles. Each task runs its steps in order on an accumulator, which its first step
/// must not read. Steps are computed on demand.
class TileProgram : public ProgramTraits {
 public:
  /// What follows once every task is committed. After `declined` the CPU library makes the call, so
  /// none of the caller's memory may have changed, in this stage or an earlier one.
  enum class Sequel : std::uint8_t { done, another_pass, declined };

  /// What becomes of an in-place result.
  enum class Acceptance : std::uint8_t {
    write,
    end_pass,        ///< It is not written, nor is any later one.
    prefer_the_cpu,  ///< If a device computed it, the CPU computes it again, and all that follows.
  };

  virtual ~TileProgram() = default;

  /// Zero where the grid has no task, as in the other triangle of a symmetric output.
  virtual Index step_count(Task task) const = 0;
  virtual Step step(Task task, Index index) const = 0;
  virtual Launches kernels(Task task, Index index, const Operands& operands) const = 0;
  virtual Output output(Task task) const = 0;
  /// The input that is a task's result, if later tasks read it.
  virtual std::optional<TileId> result(Task /*task*/) const { return std::nullopt; }

  virtual InputTile input(TileId tile) const = 0;
  /// Where a part lies within its tile.
  virtual Block block_of(Input part) const {
    const ConstMatrix tile = input(part.tile).matrix;
    return {0, 0, tile.rows, tile.cols};
  }

  /// For a deep input that is to lie at `slot`. `scratch` has room for another.
  virtual Gathering gather(TileId /*tile*/, std::byte* /*slot*/, std::byte* /*scratch*/) const {
    return {};
  }
  Gathering outline(TileId tile) const { return gather(tile, nowhere(), nowhere()); }

  // The program's own work on the host. Neither may throw.

  /// Sees an in-place result just before it is written.
  virtual Acceptance accept(Task /*task*/, ConstMatrix /*values*/, const Note* /*notes*/) {
    return Acceptance::write;
  }

  /// Called after each pass. Another pass has the same traits and tiles, but may have other steps.
  virtual Sequel finish_pass(CpuKernel /*cpu*/) { return Sequel::done; }

  Precision precision() const { return input(0).matrix.precision; }

  /// A step's kernels with the host's tiles as their operands, to be measured and not to be run.
  Launches outline(Task task, Index index) const {
    const auto [a, b] = step(task, index).inputs;
    return kernels(task, index, {{input(a.tile).matrix, input(b.tile).matrix}, output(task).tile});
  }
};

}  // namespace tileblas
