#include "runtime/devices/cuda/loader.hpp"

#include <dlfcn.h>

#include <utility>

#include "runtime/devices/cuda/driver_errors.hpp"
#include "runtime/support/log.hpp"
#include "runtime/support/path.hpp"

namespace tileblas {
namespace {

Cuda unusable(std::string problem) { return {.problem = std::move(problem)}; }

void* open_driver() { return open_for_good("libcuda.so.1"); }

}  // namespace

std::optional<int> driver_version() {
  void* driver = open_driver();
  if (driver == nullptr) return std::nullopt;
  const auto ask = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDriverGetVersion"));
  int version = 0;
  return ask != nullptr && ask(&version) == 0 ? version : 0;
}

Cuda load_cuda(const std::filesystem::path& module_folder,
               std::span<const std::string> cublas_folders, void (*after_step)()) {
  // The driver is asked first, which spares a machine with no GPU from mapping cuBLAS.
  void* driver = open_driver();
  if (driver == nullptr) return {};
  const auto init = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  if (init == nullptr) return unusable("libcuda.so.1 is not an NVIDIA driver; reinstall it");

  after_step();
  const int error = init(0);
  after_step();
  if (error == cuda_no_device) return {};
  if (error == cuda_not_initialized) return unusable(forked_after_cuda);
  if (const char* problem = driver_problem(error)) return unusable(problem);
  if (error != 0) {
    return unusable(concat("cuInit failed with error ", error, "; see whether nvidia-smi works"));
  }

  const LoadedModule loaded = load_module(join(module_folder, cuda_module_file));
  after_step();
  if (loaded.table == nullptr) return unusable(loaded.problem);
  const auto* module = static_cast<const CudaModule*>(loaded.table);
  auto [status, pci_addresses] = module->list_gpus();
  after_step();
  if (!status.ok()) return unusable(status.cause);
  const Result<const char*> cublas = module->load_cublas(cublas_folders);
  after_step();
  if (!cublas.status.ok()) return unusable(cublas.status.cause);
  log::info("using ", cublas.value);
  return {module, std::move(pci_addresses), {}, after_step};
}

}  // namespace tileblas
