#include "runtime/devices/cuda/cusolver.hpp"

#include <dlfcn.h>

#include <string_view>

#include "runtime/devices/cuda/kernels.hpp"
#include "runtime/support/text.hpp"

namespace tileblas::cuda::cusolver {
namespace {

/// The copy that belongs with our cuBLAS, which may be the program's own.
void* open_library() {
  const std::string name = concat("libcusolver.so.", CUSOLVER_VER_MAJOR);
  constexpr int flags = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;
  if (void* loaded = dlopen(name.c_str(), flags | RTLD_NOLOAD)) return loaded;
  if (Dl_info cublas{}; dladdr(reinterpret_cast<void*>(&cublasSetMathMode), &cublas) != 0) {
    const std::string_view file = cublas.dli_fname;
    const std::string_view folder = file.substr(0, file.rfind('/') + 1);
    for (const char* place : {"", "../../cusolver/lib/"}) {
      if (void* beside = dlopen(concat(folder, place, name).c_str(), flags)) return beside;
    }
  }
  return dlopen(name.c_str(), flags);
}

void* library() {
  static void* const handle = open_library();
  return handle;
}

}  // namespace

const char* obstacle() {
  // cuSOLVER has cuBLAS handles of its own, which we cannot put in the pedantic mode.
  for (const char* variable : {"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION",
                               "CUBLAS_EMULATE_DOUBLE_PRECISION"}) {
    if (is_set(variable))
      return "the environment may lower cuSOLVER's precision; unset NVIDIA_TF32_OVERRIDE and "
             "CUBLAS_EMULATE_*";
  }
  return library() == nullptr ? "cuSOLVER cannot be loaded; install it beside cuBLAS" : nullptr;
}

void* find_if_present(const char* name) { return dlsym(library(), name); }

void* find(const char* name) {
  void* const function = find_if_present(name);
  if (function == nullptr) throw Error{{Fault::recoverable, name, "this cuSOLVER lacks it"}};
  return function;
}

const Functions& functions() {
  static const Functions found;
  return found;
}

}  // namespace tileblas::cuda::cusolver
