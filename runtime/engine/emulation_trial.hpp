#pragma once

#include "runtime/device.hpp"

namespace tileblas {

/// Whether a device packs, guards and emulates a small product to the very bits that the CPU does.
/// Nothing may be in flight on it. Failures are thrown as `DeviceError`.
bool emulates_correctly(Device& device, Precision precision);

}  // namespace tileblas
