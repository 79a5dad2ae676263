// What `tileblas doctor` finds out, with the library's own code.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frontend/settings/settings.hpp"
#include "runtime/devices/cuda/module.hpp"
#include "runtime/support/cores.hpp"

namespace tileblas::cli {

struct Findings {
  struct Gpu {
    GpuInfo info;
    std::string pci_address;
    Cores near_cores;
  };
  struct Setting {
    std::string name;
    std::string value;
    bool is_default = true;
  };
  struct Check {
    std::string device;
    bool passed = false;
  };
  struct Problem {
    std::string cause;
    std::string cure;
  };

  std::optional<std::string> driver;       ///< The kernel module's version.
  std::optional<std::string> driver_cuda;  ///< The CUDA version that it supports.
  std::optional<std::string> toolkit;
  std::optional<std::string> cublas;  ///< Its file.
  std::vector<Gpu> gpus;
  std::optional<std::string> cusolver;  ///< "usable", or why not. Nothing without cuBLAS.
  std::string keeping;                  ///< "usable", or why not.
  int usable_cores = 0;
  std::optional<std::string> cpu_blas;
  std::vector<Setting> settings;
  std::vector<Check> checks;
  std::vector<Problem> problems;
};

Findings examine();

/// Nothing if CUDA starts and has a GPU, or if the settings want none. It opens no device.
std::optional<Findings::Problem> why_no_gpu(const Settings& settings);

}  // namespace tileblas::cli
