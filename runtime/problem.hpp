// What a call asks of the runtime: stages, each a tile program, a whole task or a thin stage.
#pragma once

#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "runtime/program.hpp"
#include "runtime/thin_stage.hpp"
#include "runtime/whole_task.hpp"

namespace tileblas {

struct TileSizes {
  Index edge = 0;
  std::optional<Index> depth;  ///< Asks for deep steps, of about this depth.
};

/// A tile program whose tiles the runtime has yet to choose.
struct TiledStage {
  Index size = 0;  ///< The edge of the cube with as many products: (m * n * k)^(1/3).
  /// It may be called before an earlier stage has run, so it reads nothing that those write.
  std::function<std::unique_ptr<TileProgram>(TileSizes)> cut;
  /// Set if it can be cut into a deep program, whose steps share out sums of this many terms.
  std::optional<Index> depth;
  /// Set if the tiles are strips, as long as the matrix: the width that suits it.
  std::optional<Index> strip_width;
  bool may_well_not_fit = false;  ///< Its tiles may be huge, so that is no setback.
};

/// Where a whole task is to run.
struct Site {
  std::byte* memory = nullptr;
  CpuKernel cpu_kernel;         ///< For the task's judges.
  bool is_last_resort = false;  ///< The calling thread runs it, with the CPU's kernels.
};

/// A whole task whose place in memory the runtime has yet to choose.
struct WholeStage {
  Index size = 0;
  std::function<WholeTask(Site)> lay_out;  ///< As early as `cut` may be.
  bool has_form_in_tiles = false;          ///< If so, it needs no warning that it does not fit.

  /// The task for its sizes alone. Its matrices have addresses but no memory.
  WholeTask outline() const { return lay_out({nowhere()}); }
};

using Stage = std::variant<TiledStage, WholeStage, ThinStage>;

/// Each finds in host memory what those before it wrote.
using Stages = std::vector<Stage>;

/// Names the contents of one host matrix for as long as they are known not to change.
using Version = std::uint64_t;
inline constexpr Version no_version = 0;

/// An input whose copy on the devices may outlive the call, and may be there from an earlier one.
struct KeptOperand {
  ConstMatrix matrix;
  Version version = no_version;
  /// Whether the version rests on the kernel's watch, which does not see a device's writes.
  bool is_watched = false;
  bool may_upload = true;  ///< If not, the call only uses what is there.

  // The engine sets these.
  bool was_uploaded = false;
  const char* obstacle = nullptr;  ///< Why it was not kept after all.
};

struct Problem {
  Stages stages;
  CpuKernel cpu_kernel;  ///< For `host` devices, and to finish what no device could.
  KeptOperand* kept = nullptr;
  bool wants_card_alone = false;  ///< If so, a whole task avoids cards that other processes use.
};

}  // namespace tileblas
