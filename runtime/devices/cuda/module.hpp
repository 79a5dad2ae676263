// The boundary between libtileblas.so and its CUDA module. No CUDA type crosses it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/card.hpp"
#include "runtime/device.hpp"
#include "runtime/support/module.hpp"

namespace tileblas {

struct GpuOptions {
  /// How long an operation may take, beyond what the slowest card needs, before the card is given
  /// up.
  std::chrono::seconds timeout{};
  /// Called once a library that may have registered exit handlers has been loaded.
  void (*after_loading)() = [] {};
};

struct GpuInfo {
  std::string name;
  Index memory_bytes = 0;
  std::vector<int> peers;  ///< The GPUs whose memory it can read.
};

struct CudaModule : Module {
  int toolkit_version;  ///< That it was built with, as 1000 * major + 10 * minor.
  /// As in libraries.hpp. No device may be opened before the first has succeeded.
  Result<const char*> (*load_cublas)(std::span<const std::string> folders);
  const char* (*load_cusolver)();
  /// The PCI address of each visible GPU, by ordinal. It opens no context.
  Result<std::vector<std::string>> (*list_gpus)();
  Result<GpuInfo> (*describe)(int ordinal);
  Result<CardModel> (*model)(int ordinal);
  OpenedDevice (*open)(int ordinal, GpuOptions options);
  int (*open_contexts)();  ///< Counts those that the module has made.
};

}  // namespace tileblas
