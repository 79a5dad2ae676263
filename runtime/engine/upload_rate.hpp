#pragma once

#include <span>

#include "runtime/engine/active_device.hpp"
#include "runtime/program.hpp"

namespace tileblas {

/// The bytes a second that each device gets from ordinary memory while all are fed, or `nominal` if
/// the host comes near that. The devices must be idle.
///
/// Unless that is known, it uploads a few of the program's inputs to find out. A fault is left for
/// the call itself to meet.
double upload_rate(std::span<ActiveDevice* const> devices, const TileProgram& program,
                   double nominal);

}  // namespace tileblas
