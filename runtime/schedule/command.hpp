// What the scheduler asks for. Each command is handed back to it once it has been carried out.
#pragma once

#include <array>
#include <optional>
#include <variant>
#include <vector>

#include "runtime/program.hpp"

namespace tileblas {

/// Numbers the tile-sized places in a device's memory from 0.
using Slot = int;

struct Place {
  int device = 0;
  Slot slot = 0;

  friend bool operator==(const Place&, const Place&) = default;
};

/// One of the pieces of a deep input.
struct PieceOf {
  TileId tile = 0;
  Index number = 0;
};

/// Copy an input tile, or a part of it, into a slot.
struct Fetch {
  int device = 0;
  TileId tile = 0;
  Slot slot = 0;
  Range part;
  bool is_first = true;       ///< The slot holds nothing of the tile yet, so its notes come too.
  std::optional<Place> peer;  ///< Where from, if not from the host.
  /// Set if the slot is that of a deep input. Such a fetch may also be from the device itself.
  std::optional<PieceOf> piece;
};

/// Make the planes of a deep input that has been fetched. It has arrived only then.
struct Pack {
  int device = 0;
  TileId tile = 0;
  Slot slot = 0;
};

/// Run one step of a task. The steps on a lane must run, and be handed back, in order.
struct Compute {
  int device = 0;
  int lane = 0;
  Task task;
  Index step = 0;
  std::array<Slot, inputs_per_step> inputs{};
  Slot accumulator = 0;
};

/// In place only: copy a task's finished accumulator into a result buffer.
struct Download {
  int device = 0;
  Task task;
  Slot accumulator = 0;
  int result_buffer = 0;
};

/// Write a task's result to the caller's output: from its accumulator, or from its result buffer.
struct Commit {
  int device = 0;
  Task task;
  Slot accumulator = 0;
  int result_buffer = 0;  ///< In place only.
};

using Command = std::variant<Fetch, Pack, Compute, Download, Commit>;

inline int device_of(const Command& command) {
  return std::visit([](const auto& order) { return order.device; }, command);
}

/// Kernels in flight per lane: enough to cover the time that completions take to be noticed.
inline constexpr int max_lane_depth = 4;

/// Enough to keep every staging thread supplied when tiles are only a few chunks each. Pieces do
/// not count, since they may wait long for results.
inline constexpr int max_fetches_in_flight = 16;

/// An in-place result comes down whole, into a result buffer in host memory, before any of it is
/// written: a half-written tile could not be computed again. Some buffers fill while others are
/// emptied. They are pinned, so large tiles get fewer; those also take far longer to compute than
/// to bring down.
inline constexpr int max_result_buffers = 4;
inline int result_buffers_for(Index slot_bytes) {
  constexpr Index mib = Index{1} << 20;
  return slot_bytes <= 32 * mib ? max_result_buffers : slot_bytes <= 512 * mib ? 2 : 1;
}

/// One step's inputs and an accumulator: the least that a device can work with.
inline constexpr int min_slots = inputs_per_step + 1;

/// How many slots a device has.
struct Slots {
  int general = min_slots;
  int deep = 0;  ///< For deep inputs. They are numbered after the others.

  int total() const { return general + deep; }
  friend bool operator==(const Slots&, const Slots&) = default;
};

/// A part of a tile that a slot holds.
struct CachedTile {
  Slot slot = 0;
  Input input;
};

/// All that the scheduler is told about a device. Its speed is not part of it.
struct DevicePlan {
  Slots slots;
  int lane_depth = max_lane_depth;
  std::vector<int> peers;  ///< The devices that it can copy from.
  int result_buffers = 2;
  std::vector<CachedTile> cached;  ///< Left there by the pass before.
};

}  // namespace tileblas
