#pragma once

#include <memory>

#include "runtime/device.hpp"

namespace tileblas {

/// A device that computes with the CPU BLAS. Like a GPU it has memory of its own and a thread for
/// each queue, so a race or a missing copy shows on it too.
std::unique_ptr<Device> make_host_device();

}  // namespace tileblas
