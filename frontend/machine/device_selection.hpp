#pragma once

#include <filesystem>
#include <vector>

#include "frontend/settings/settings.hpp"
#include "runtime/devices/cuda/loader.hpp"

namespace tileblas {

/// The most of a card that tiles take unless the user says otherwise.
inline constexpr double default_gpu_share = 0.75;

/// What this process has to work with.
struct Machine {
  Cuda cuda;
  Cores allowed;                ///< The process's affinity mask.
  int cores = 1;                ///< How many of those it may keep busy.
  std::vector<Cores> near_gpu;  ///< By ordinal; empty if unknown.
};

/// Whether the settings could select a GPU. If not, CUDA is never loaded.
bool wants_gpus(const Settings& settings);

/// Whether `ulimit` leaves the process room to start them. If not, it tells the user.
bool has_room_for_devices(const Settings& settings);

/// Finds out the rest, given what became of CUDA.
Machine survey_machine(const Settings& settings, Cuda cuda,
                       const std::filesystem::path& module_folder);

/// The devices that the settings select, each with its staging threads, their cores, and its
/// default part of the card's memory. Tells the user about each GPU that is wanted and missing.
std::vector<DeviceSpec> select_devices(const Settings& settings, const Machine& machine);

}  // namespace tileblas
