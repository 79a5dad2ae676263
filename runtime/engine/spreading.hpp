// Puts a call's large operand on the devices, as ranges of its columns.
#pragma once

#include "runtime/engine/call_context.hpp"

namespace tileblas {

/// Thrown once a device that failed has been closed.
struct DeviceLost : std::exception {};

/// Runs `work` on an open device.
auto on_device(DevicePool& pool, DevicePool::Id id, auto work) {
  try {
    return work(pool.active(id));
  } catch (const DeviceError& error) {
    pool.fail(id, error);
    throw DeviceLost();
  }
}

struct PlacedPart {
  DevicePool::Id device = 0;
  const KeptParts::Part* part = nullptr;  ///< Valid until that device next takes memory.
};

/// What the open devices have of a version, in the order of its columns.
std::vector<PlacedPart> parts_of(DevicePool& pool, Version version);

/// Uploads as many of the operand's columns as fit, evenly, and leaves `spare_bytes` on each
/// device. If its memory could change unseen, it loses its version. Nothing if any columns were
/// placed, and else why not. With `must_fit`, it does not begin unless all the columns have room.
std::optional<Outcome> spread(KeptOperand& operand, Index spare_bytes, bool must_fit,
                              CallContext& call);

/// Asks a device whether a watched operand's watch is to be trusted, and notes it if not.
void check_watch(KeptOperand& operand, ConstMatrix memory, ActiveDevice& active);

}  // namespace tileblas
