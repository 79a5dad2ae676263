#include "runtime/devices/cuda/libraries.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <mutex>

#include "runtime/devices/cuda/versions.hpp"
#include "runtime/support/text.hpp"

namespace tileblas::cuda {
namespace {

constexpr int for_good = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;

struct Library {
  void* handle = nullptr;
  int major = 0;  ///< Of CUDA.

  explicit operator bool() const { return handle != nullptr; }
  const char* file() const {
    const link_map* map = nullptr;
    return dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
  }
};

constinit std::mutex cublas_mutex;
constinit Library loaded_cublas;

#define TILEBLAS_PIP_12 "pip install --upgrade nvidia-cublas-cu12 nvidia-cusolver-cu12"
#define TILEBLAS_PIP_13 "pip install --upgrade 'nvidia-cublas>=13,<14' 'nvidia-cusolver>=12,<13'"
#define TILEBLAS_WITH_CURE(major, cause)                                                         \
  ((major) >= 13 ? cause "; " TILEBLAS_PIP_13 ", or put CUDA 13's lib folder in LD_LIBRARY_PATH" \
                 : cause "; " TILEBLAS_PIP_12 ", or put CUDA 12's lib folder in LD_LIBRARY_PATH")

std::vector<int> majors_for_this_machine() {
  int driver = 0, count = 0;
  static_cast<void>(cudaDriverGetVersion(&driver));
  std::vector<int> capabilities;
  if (cudaGetDeviceCount(&count) != cudaSuccess) count = 0;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int major = 0, minor = 0;
    if (cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal) == cudaSuccess &&
        cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, ordinal) == cudaSuccess)
      capabilities.push_back(10 * major + minor);
  }
  return suitable_majors(CUDART_VERSION, driver, capabilities);
}

/// Fills in the functions whose names begin so, and tells whether the library has them all.
bool bind(void* library, std::string_view prefix) {
  bool has_all = true;
  for (Import* function = Import::first; function != nullptr; function = function->next) {
    if (!std::string_view(function->name).starts_with(prefix)) continue;
    function->address = dlsym(library, function->name);
    has_all &= function->address != nullptr;
  }
  return has_all;
}

/// `folder` is empty, or ends in a slash. cuBLASLt comes first, so that cuBLAS finds it by name.
Library open_cublas(std::string_view folder, int major, int flags = for_good) {
  if (dlopen(concat(folder, "libcublasLt.so.", major).c_str(), flags) == nullptr) return {};
  return {dlopen(concat(folder, "libcublas.so.", major).c_str(), for_good), major};
}

Library programs_own_cublas(int major) { return open_cublas("", major, for_good | RTLD_NOLOAD); }

std::string cusolver_name(int major) { return concat("libcusolver.so.", cusolver_major(major)); }

/// NVIDIA's wheels for CUDA 12 have a folder for each library. Empty if it is in neither place.
std::string cusolver_beside(std::string_view cublas_folder, int major) {
  for (const char* place : {"", "../../cusolver/lib/"}) {
    std::string file = concat(cublas_folder, place, cusolver_name(major));
    if (access(file.c_str(), F_OK) == 0) return file;
  }
  return {};
}

// The program's own cuBLAS comes first: the loader keeps one library for each name, and the program
// must find its own. One of another version is no such case, and may have no cuSOLVER.
Library find_cublas(std::span<const std::string> folders, std::span<const int> majors) {
  const int best = majors.front();
  if (const Library loaded = programs_own_cublas(best)) return loaded;
  for (const bool needs_cusolver : {true, false}) {
    for (const std::string& folder : folders) {
      for (const int major : majors) {
        if (needs_cusolver && major != best && cusolver_beside(folder + '/', major).empty())
          continue;
        // A second cuBLAS of that version would get the first one's cuBLASLt.
        if (const Library loaded = programs_own_cublas(major)) return loaded;
        if (const Library found = open_cublas(folder + '/', major)) return found;
      }
    }
    for (const int major : needs_cusolver ? majors.first(1) : majors) {
      if (const Library found = open_cublas("", major)) return found;
    }
  }
  return {};
}

void* open_cusolver() {
  const std::string name = cusolver_name(loaded_cublas.major);
  if (void* loaded = dlopen(name.c_str(), for_good | RTLD_NOLOAD)) return loaded;
  const std::string_view cublas = loaded_cublas.file();
  const std::string beside =
      cusolver_beside(cublas.substr(0, cublas.rfind('/') + 1), loaded_cublas.major);
  void* const found = beside.empty() ? nullptr : dlopen(beside.c_str(), for_good);
  return found != nullptr ? found : dlopen(name.c_str(), for_good);
}

void* cusolver_library() {
  static void* const handle = open_cusolver();
  return handle;
}

}  // namespace

Result<const char*> load_cublas(std::span<const std::string> folders) {
  const std::scoped_lock lock(cublas_mutex);
  if (loaded_cublas) return {{}, loaded_cublas.file()};
  const std::vector<int> majors = majors_for_this_machine();
  const Library found = find_cublas(folders, majors);
  if (!found) {
    return {{Fault::fatal, "dlopen",
             TILEBLAS_WITH_CURE(majors.front(),
                                "there is no cuBLAS that suits this driver and these cards")}};
  }
  if (!bind(found.handle, "cublas"))
    return {
        {Fault::fatal, "dlsym", TILEBLAS_WITH_CURE(found.major, "this cuBLAS lacks a function")}};
  loaded_cublas = found;
  return {{}, found.file()};
}

const char* load_cusolver() {
  static const char* const obstacle =
      cusolver_library() == nullptr
          ? TILEBLAS_WITH_CURE(loaded_cublas.major, "cuSOLVER cannot be loaded")
      : !bind(cusolver_library(), "cusolver")
          ? TILEBLAS_WITH_CURE(loaded_cublas.major, "this cuSOLVER lacks a function")
          : nullptr;
  return obstacle;
}

void* find_in_cusolver(const char* name) { return dlsym(cusolver_library(), name); }

}  // namespace tileblas::cuda
