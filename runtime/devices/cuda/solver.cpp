#include "runtime/devices/cuda/solver.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <string_view>
#include <tuple>

#include "runtime/devices/cuda/cublas_call.hpp"
#include "runtime/support/text.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas::cuda {
namespace {

/// The copy that belongs with our cuBLAS, which may be the program's own.
void* open_cusolver() {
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

void* cusolver() {
  static void* const library = open_cusolver();
  return library;
}

template <class Function>
Function* find(const char* name) {
  void* const function = dlsym(cusolver(), name);
  if (function == nullptr) throw Error{{Fault::recoverable, name, "this cuSOLVER lacks it"}};
  return reinterpret_cast<Function*>(function);
}

#define TILEBLAS_FIND(name) find<decltype(name)>(#name)
#define TILEBLAS_FIND_FAMILY(name)                                               \
  std::tuple(TILEBLAS_FIND(cusolverDnS##name), TILEBLAS_FIND(cusolverDnD##name), \
             TILEBLAS_FIND(cusolverDnC##name), TILEBLAS_FIND(cusolverDnZ##name))

/// Looked up at once, since `dlsym` takes the loader's lock.
struct Functions {
  decltype(&cusolverDnCreate) create = TILEBLAS_FIND(cusolverDnCreate);
  decltype(&cusolverDnDestroy) destroy = TILEBLAS_FIND(cusolverDnDestroy);
  decltype(&cusolverDnSetStream) set_stream = TILEBLAS_FIND(cusolverDnSetStream);
  decltype(TILEBLAS_FIND_FAMILY(getrf)) getrf = TILEBLAS_FIND_FAMILY(getrf);
  decltype(TILEBLAS_FIND_FAMILY(potrf)) potrf = TILEBLAS_FIND_FAMILY(potrf);
  decltype(TILEBLAS_FIND_FAMILY(getrf_bufferSize)) getrf_size =
      TILEBLAS_FIND_FAMILY(getrf_bufferSize);
  decltype(TILEBLAS_FIND_FAMILY(potrf_bufferSize)) potrf_size =
      TILEBLAS_FIND_FAMILY(potrf_bufferSize);
};

const Functions& functions() {
  static const Functions found;
  return found;
}

void check(cusolverStatus_t status, const char* operation) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  check_for_sticky_error(operation);
  if (status == CUSOLVER_STATUS_ALLOC_FAILED)
    throw Error{{Fault::out_of_memory, operation, "out of memory"}};
  throw Error{{Fault::recoverable, operation, "cuSOLVER reports an error"}};
}

/// The workspace begins with room for `getrf`'s status, which we do not need.
constexpr Index status_bytes = 256;

}  // namespace

const char* Solver::obstacle() {
  // cuSOLVER has cuBLAS handles of its own, which we cannot put in the pedantic mode.
  for (const char* variable : {"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION",
                               "CUBLAS_EMULATE_DOUBLE_PRECISION"}) {
    if (is_set(variable))
      return "the environment may lower cuSOLVER's precision; unset NVIDIA_TF32_OVERRIDE and "
             "CUBLAS_EMULATE_*";
  }
  return cusolver() == nullptr ? "cuSOLVER cannot be loaded; install it beside cuBLAS" : nullptr;
}

Solver::Solver(const Context& context, cudaStream_t stream) : context_(context) {
  cusolverDnHandle_t raw = nullptr;
  check(functions().create(&raw), "cusolverDnCreate");
  handle_ = {raw, {&context}};
  check(functions().set_stream(raw, stream), "cusolverDnSetStream");
}

void Solver::destroy(cusolverDnHandle_t handle) { functions().destroy(handle); }

// A call's first panel is its largest, so this seldom has to wait for the stream.
void Solver::reserve(Index bytes) {
  if (bytes <= workspace_bytes_) return;
  workspace_.reset();
  workspace_bytes_ = 0;
  workspace_ = allocate_on_device(context_, bytes);
  workspace_bytes_ = bytes;
}

void Solver::run(const Launch& launch, Lane& lane) {
  const Matrix& c = launch.c;
  const auto call = [&](const auto& family, const char* operation, auto... arguments) {
    check(call_family(family, c.precision, handle_.get(), arguments...), operation);
  };
  const auto workspace_for = [&](Index elements) {
    reserve(status_bytes + elements * element_bytes(c.precision));
    return workspace_.get() + status_bytes;
  };
  int size = 0;
  if (launch.kernel.operation == Operation::getrf) {
    call(functions().getrf_size, "cusolverDnGetrf", c.rows, c.cols, c.data, c.ld, &size);
    std::byte* const workspace = workspace_for(size);
    call(functions().getrf, "cusolverDnGetrf", c.rows, c.cols, c.data, c.ld, workspace,
         launch.notes.data(), workspace_.get());
    return;
  }
  // cuSOLVER is twice as fast in the lower triangle, so an upper one is factored as its adjoint.
  const bool is_upper = launch.kernel.uplo == Uplo::upper;
  call(functions().potrf_size, "cusolverDnPotrf", Uplo::lower, c.rows, c.data, c.ld, &size);
  const Index room = is_upper ? device_bytes(c) : 0;
  std::byte* const workspace = workspace_for(room / element_bytes(c.precision) + size);
  const Matrix lower = is_upper ? device_layout(c, workspace) : c;
  if (is_upper) lane.copy_adjoint(c, lower);
  call(functions().potrf, "cusolverDnPotrf", Uplo::lower, c.rows, lower.data, lower.ld,
       workspace + room, size, launch.notes.data());
  if (is_upper) lane.copy_adjoint(lower, c);
}

}  // namespace tileblas::cuda
