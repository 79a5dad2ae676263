#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "runtime/device.hpp"
#include "runtime/emulation/plan.hpp"
#include "runtime/support/cores.hpp"

namespace tileblas {

/// A limit on one device's tile memory: a number of bytes, or a share of what the device has.
struct MemoryCap {
  Index bytes = std::numeric_limits<Index>::max();
  double share = 1;

  friend bool operator==(const MemoryCap&, const MemoryCap&) = default;
};

/// How long a device may go without answering before it is given up.
inline constexpr std::chrono::seconds default_timeout{120};

/// Devices close after this long without a call. Opening one again takes about half a second.
inline constexpr std::chrono::seconds default_idle_release{20};

/// A device that the engine may open, and open again after a fault.
struct DeviceSpec {
  std::string label;  ///< For messages: "GPU 0".
  bool is_host = false;
  std::function<OpenedDevice()> open;
  /// Whether another process has a context on its card. It must be open.
  std::function<bool()> is_shared = [] { return false; };
  int staging_threads = 1;
  Cores cores;  ///< For the staging threads; none means the engine's own.
  /// Applies where the user set no cap.
  MemoryCap default_cap;
  /// How long it may take to open.
  std::chrono::seconds timeout = default_timeout;
  bool reads_pageable_memory = false;
  CardRates card;
  /// What routing may count on: the card's flops, raised by emulation and divided among its users.
  std::array<double, 2> peak_flops = card.flops;
};

/// What the user may choose anew for each call.
struct Tuning {
  std::optional<MemoryCap> memory;
  std::optional<Index> tile_edge;
  bool peer_copies = true;
  Math math = Math::native;
  /// Whether timing may decide which steps are emulated, so that the bits may vary between runs.
  bool bits_may_vary = false;
};

struct EngineConfig {
  /// Called on the caller's thread before any of its call falls to the CPU.
  std::function<void()> before_cpu = [] {};
  std::chrono::milliseconds idle_release = default_idle_release;
};

}  // namespace tileblas
