// Finds out whether CUDA is usable, and only then loads the module. Part of libtileblas.so.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "runtime/devices/cuda/module.hpp"

namespace tileblas {

inline constexpr const char* cuda_module_file = "libtileblas-cuda.so";

struct Cuda {
  const CudaModule* module = nullptr;
  std::vector<std::string> pci_addresses;  ///< One for each GPU, by ordinal.
  /// Why there is no device, and what to do about it. Empty on a machine that simply has no GPU.
  std::string problem;
  void (*after_loading)() = nullptr;  ///< The `after_step` that it was loaded with.
};

/// The CUDA version that the driver supports, as 1000 * major + 10 * minor; 0 if it does not say.
/// Nothing if there is no driver.
std::optional<int> driver_version();

/// Calls `after_step` whenever CUDA may just have registered an exit handler.
/// cuBLAS is taken from the first of `cublas_folders` that has it, unless the program has loaded
/// one.
Cuda load_cuda(const std::filesystem::path& module_folder,
               std::span<const std::string> cublas_folders, void (*after_step)());

}  // namespace tileblas
