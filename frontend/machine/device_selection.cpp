#include "frontend/machine/device_selection.hpp"

#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "frontend/machine/process_cores.hpp"
#include "runtime/devices/cuda/other_processes.hpp"
#include "runtime/devices/host/host_device.hpp"
#include "runtime/support/address_space.hpp"
#include "runtime/support/path.hpp"
#include "runtime/topology/module.hpp"

namespace tileblas {
namespace {

/// More threads than this do not fill one link any further.
constexpr int useful_threads_per_gpu = 16;

/// These copy more than a host's memory can feed, and pin less than 256 MiB even for eight GPUs.
constexpr int useful_threads = 40;

/// Whatever TILEBLAS_THREADS asks for.
constexpr int max_threads = 64;

/// A host device takes its pool from the program's own memory, and needs little to stay busy.
constexpr MemoryCap default_host_cap{.bytes = Index{192} << 20};

/// What CUDA maps when it starts, beside our own allocations.
constexpr Index cuda_address_space = Index{16} << 30;

/// The ordinals and hosts to use, and how many processes share each of those GPUs.
GpuShare choose(const Settings& settings, const Machine& machine) {
  const Cuda& cuda = machine.cuda;
  const int gpus = static_cast<int>(cuda.pci_addresses.size());
  if (!cuda.problem.empty())
    log::setback("going on without", "cannot use the GPUs: ", cuda.problem);
  if (!settings.devices) {
    if (gpus == 0 && settings.strict) log::setback("", "this process sees no GPU");
    std::vector<Cores> near_gpu = machine.near_gpu;
    near_gpu.resize(gpus);
    return share_of_gpus(settings.divides_gpus ? settings.local_rank : LocalRank{}, near_gpu,
                         machine.allowed);
  }

  std::vector<int> devices = *settings.devices;
  const auto is_missing = [gpus](int device) { return device >= gpus; };
  if (const auto missing = std::ranges::find_if(devices, is_missing);
      missing != devices.end() && cuda.problem.empty()) {
    log::setback("going on without it", "TILEBLAS_DEVICES names GPU ", *missing,
                 ", but this process sees ", gpus, " (ordinals start at 0)");
  }
  std::erase_if(devices, is_missing);
  return {devices};
}

/// Divides the staging threads among the GPUs, or among the host devices where there is no GPU.
void assign_threads(const Settings& settings, int cores, std::vector<DeviceSpec>& specs) {
  const auto hosts = static_cast<int>(std::ranges::count_if(specs, &DeviceSpec::is_host));
  const int gpus = static_cast<int>(specs.size()) - hosts;
  // One core in eight is left for the thread that launches kernels, and for the program.
  const int useful = std::min({cores - cores / 8, useful_threads_per_gpu * gpus, useful_threads});
  const int threads = std::min(settings.threads.value_or(useful), max_threads);
  int turn = 0;
  for (DeviceSpec& spec : specs) {
    if (spec.is_host && gpus > 0) continue;
    spec.staging_threads = std::max(1, (threads + turn++) / (gpus > 0 ? gpus : hosts));
  }
}

/// Where too few of the process's cores are near, its far cores copy faster than those few alone.
void free_crowded_threads(const Cores& allowed, std::vector<DeviceSpec>& specs) {
  const std::vector<DeviceSpec> placed = specs;
  for (DeviceSpec& spec : specs) {
    Index threads = 0;
    for (const DeviceSpec& other : placed)
      threads += other.cores == spec.cores ? other.staging_threads : 0;
    if (threads > 2 * std::ssize(spec.cores)) spec.cores = allowed;
  }
}

Cores allowed_cores_near(const Machine& machine, int gpu) {
  Cores cores;
  if (gpu < std::ssize(machine.near_gpu)) {
    std::ranges::set_intersection(machine.near_gpu[gpu], machine.allowed,
                                  std::back_inserter(cores));
  }
  return cores;
}

/// Raises what routing may count on, if the engine will emulate: only where all the cards can.
void count_on_emulation(std::vector<DeviceSpec>& specs) {
  const auto cannot_emulate = [](const DeviceSpec& spec) {
    return !spec.is_host && spec.card.integer_ops == 0;
  };
  if (std::ranges::any_of(specs, cannot_emulate)) return;
  for (DeviceSpec& spec : specs) {
    if (spec.is_host) continue;
    spec.peak_flops[0] *= emulation::Speed(spec.card, Precision::s).uncached_gain();
    spec.peak_flops[1] *= emulation::Speed(spec.card, Precision::d).uncached_gain();
  }
}

}  // namespace

bool wants_gpus(const Settings& settings) {
  return !settings.devices ||
         std::ranges::any_of(*settings.devices, [](int device) { return device != host_device; });
}

// Our threads' stacks and heaps stay mapped after a failure. Were too little left, the CPU BLAS
// could not make the call either, and OpenBLAS then hangs.
bool has_room_for_devices(const Settings& settings) {
  constexpr Index gib = Index{1} << 30;
  const Index devices = settings.devices ? std::ssize(*settings.devices) : 1;
  const auto suffices = [&](const char* flag, std::optional<Index> left, Index wanted) {
    if (!left || *left >= wanted) return true;
    // A machine with no GPU stays silent. Loading the driver to ask would take scarce room.
    if (!settings.devices && access("/dev/nvidiactl", F_OK) != 0) return false;
    log::setback(log::on_the_cpu, "ulimit ", flag, " leaves ", *left,
                 " bytes free, and the devices want ", wanted, "; raise the limit");
    return false;
  };
  const Index for_cuda = wants_gpus(settings) ? cuda_address_space : 0;
  return suffices("-v", address_space_left(), (devices + 1) * gib + for_cuda) &&
         suffices("-d", data_space_left(), (devices + 1) * gib / 2);
}

Machine survey_machine(const Settings& settings, Cuda cuda,
                       const std::filesystem::path& module_folder) {
  Machine machine{std::move(cuda), allowed_cores(), usable_cores()};
  // Ranks that are bound to one socket, or not at all, each see cores that they all share.
  if (const int ranks = settings.local_rank.count; ranks > 1) {
    machine.cores = std::clamp(cores_of_job() / ranks, 1, machine.cores);
  }
  if (machine.cuda.pci_addresses.empty()) return machine;

  const LoadedModule topology = load_module(join(module_folder, "libtileblas-hwloc.so"));
  if (topology.table != nullptr) {
    machine.near_gpu =
        static_cast<const TopologyModule*>(topology.table)->cores_near(machine.cuda.pci_addresses);
  } else {
    log::info("not placing threads near their GPUs: ", topology.problem);
  }
  return machine;
}

std::vector<DeviceSpec> select_devices(const Settings& settings, const Machine& machine) {
  const GpuShare chosen = choose(settings, machine);
  std::vector<DeviceSpec> specs;
  for (const int device : chosen.ordinals) {
    if (device == host_device) {
      specs.push_back({.label = "host",
                       .is_host = true,
                       .open =
                           [] {
                             return OpenedDevice{{}, make_host_device()};
                           },
                       .default_cap = default_host_cap});
      continue;
    }
    const Index sharers = chosen.sharers * std::ranges::count(chosen.ordinals, device);
    specs.push_back({.label = concat("GPU ", device),
                     .open =
                         [cuda = machine.cuda.module, device,
                          options = GpuOptions{settings.timeout, machine.cuda.after_loading}] {
                           return cuda->open(device, options);
                         },
                     .cores = allowed_cores_near(machine, device),
                     .default_cap = {.share = default_gpu_share / static_cast<double>(sharers)},
                     .timeout = settings.timeout});
    if (machine.cuda.module == nullptr) continue;
    specs.back().is_shared = [address = machine.cuda.pci_addresses[device]] {
      return has_other_processes(address);
    };
    if (const auto [status, card] = machine.cuda.module->model(device); status.ok()) {
      DeviceSpec& spec = specs.back();
      spec.card = CardRates::of(card);
      spec.reads_pageable_memory = card.reads_pageable_memory;
      for (const int width : {0, 1})
        spec.peak_flops[width] = spec.card.flops[width] / static_cast<double>(sharers);
    }
  }
  if (settings.math != Math::native) count_on_emulation(specs);
  assign_threads(settings, machine.cores, specs);
  free_crowded_threads(machine.allowed, specs);
  return specs;
}

}  // namespace tileblas
