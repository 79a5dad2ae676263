#include "runtime/devices/cuda/other_processes.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdint>

#include "runtime/support/log.hpp"
#include "runtime/support/module.hpp"

namespace tileblas {
namespace {

constexpr int success = 0, insufficient_size = 7, function_not_found = 13;

/// NVML comes with the driver, so a build machine need have neither it nor its header.
template <class... Args>
auto nvml_function(const char* name) {
  void* const library = open_for_good("libnvidia-ml.so.1");
  void* const address = library != nullptr ? dlsym(library, name) : nullptr;
  return address != nullptr ? reinterpret_cast<int (*)(Args...)>(address)
                            : +[](Args...) { return function_not_found; };
}

}  // namespace

bool has_other_processes(const std::string& pci_address) {
  // They are looked up once, since `dlsym` waits for any library that is being loaded.
  static const int start = nvml_function<>("nvmlInit_v2")();
  static const auto find_card =
      nvml_function<const char*, void**>("nvmlDeviceGetHandleByPciBusId_v2");
  static const auto list_processes =
      nvml_function<void*, unsigned*, void*>("nvmlDeviceGetComputeRunningProcesses_v3");
  void* card = nullptr;
  unsigned room = 1;  // For this process alone.
  std::array<std::uint64_t, 8> process{};
  int error = start;
  if (error == success) error = find_card(pci_address.c_str(), &card);
  if (error == success) error = list_processes(card, &room, process.data());
  if (error != success && error != insufficient_size)
    log::info("taking the card for a shared one, since NVML gives error ", error);
  return error != success;
}

}  // namespace tileblas
