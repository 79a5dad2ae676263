#include "runtime/devices/cuda/other_processes.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdint>

#include "runtime/support/module.hpp"

namespace tileblas {
namespace {

/// NVML comes with the driver, so a build machine need have neither it nor its header.
template <class... Args>
bool nvml_succeeds(const char* function, Args... args) {
  static void* const library = open_for_good("libnvidia-ml.so.1");
  void* const address = library != nullptr ? dlsym(library, function) : nullptr;
  return address != nullptr && reinterpret_cast<int (*)(Args...)>(address)(args...) == 0;
}

}  // namespace

// The question fails if the answer has more processes than the one that we leave room for.
bool has_other_processes(const std::string& pci_address) {
  static const bool has_started = nvml_succeeds("nvmlInit_v2");
  void* card = nullptr;
  unsigned room = 1;
  std::array<std::uint64_t, 8> process{};
  return !(has_started &&
           nvml_succeeds("nvmlDeviceGetHandleByPciBusId_v2", pci_address.c_str(), &card) &&
           nvml_succeeds("nvmlDeviceGetComputeRunningProcesses_v3", card, &room, process.data()));
}

}  // namespace tileblas
