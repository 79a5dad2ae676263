#pragma once

#include "runtime/engine/active_device.hpp"

namespace tileblas {

enum class LinkState : std::uint8_t { absent, good, corrupts };

/// Connects `to` to `from`, and sends known data over the link: with the IOMMU on, PCIe peer copies
/// can go wrong and report nothing. Overwrites slot 0 of both. Throws `DeviceError`.
LinkState try_link(ActiveDevice& from, ActiveDevice& to);

}  // namespace tileblas
