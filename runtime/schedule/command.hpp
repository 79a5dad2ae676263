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

/// Copy an input tile into a slot.
struct Fetch {
  int device = 0;
  TileId tile = 0;
  Slot slot = 0;
  std::optional<Place> peer;  ///< Where from, if not from the host.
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

/// Write a task's finished accumulator to the caller's output.
struct Commit {
  int device = 0;
  Task task;
  Slot accumulator = 0;
  int result_buffer = 0;  ///< In place only.
};

using Command = std::variant<Fetch, Compute, Commit>;

inline int device_of(const Command& command) {
  return std::visit([](const auto& order) { return order.device; }, command);
}

/// Kernels in flight per lane: enough to cover the time that completions take to be noticed.
inline constexpr int max_lane_depth = 4;

/// Enough to keep every staging thread supplied when tiles are only a few chunks each.
inline constexpr int max_fetches_in_flight = 16;

/// An in-place result comes down whole, into a result buffer in host memory, before any of it is
/// written: a half-written tile could not be computed again. One result buffer fills while the
/// other is emptied.
inline constexpr int result_buffer_count = 2;

/// One step's inputs and an accumulator: the least that a device can work with.
inline constexpr int min_slots = inputs_per_step + 1;

/// All that the scheduler is told about a device. Its speed is not part of it.
struct DevicePlan {
  int slots = min_slots;
  int lane_depth = max_lane_depth;
  std::vector<int> peers;  ///< The devices that it can copy from.
};

}  // namespace tileblas
