#pragma once

#include <algorithm>
#include <string>

#include "runtime/matrix.hpp"

namespace tileblas {

struct DeviceStats {
  std::string name;
  Index tasks = 0;
  Index bytes_up = 0;
  Index bytes_down = 0;
  Index bytes_peer = 0;
  Index bytes_reused = 0;  ///< That an earlier call had left on the device.
  Index hits = 0;
  Index misses = 0;
  Index evictions = 0;
  Index peak_bytes = 0;
  double emulated_flops = 0;
  double refused_flops = 0;  ///< What the guard sent to native arithmetic.

  void add(const DeviceStats& more) {
    tasks += more.tasks;
    bytes_up += more.bytes_up;
    bytes_down += more.bytes_down;
    bytes_peer += more.bytes_peer;
    bytes_reused += more.bytes_reused;
    hits += more.hits;
    misses += more.misses;
    evictions += more.evictions;
    peak_bytes = std::max(peak_bytes, more.peak_bytes);
    emulated_flops += more.emulated_flops;
    refused_flops += more.refused_flops;
  }
};

}  // namespace tileblas
