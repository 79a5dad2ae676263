#include "runtime/devices/cuda/context.hpp"

#include <dlfcn.h>

#include <array>
#include <map>

namespace tileblas::cuda {
namespace {

/// A function of the driver. It is looked up, since a build machine need not have a driver to link
/// to. The driver numbers its errors as the runtime does.
template <class... Args>
class DriverFunction {
 public:
  explicit DriverFunction(const char* name) {
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    if (library != nullptr) address_ = dlsym(library, name);
    if (address_ == nullptr) check(cudaErrorInsufficientDriver, name);
  }

  cudaError_t operator()(Args... args) const {
    return static_cast<cudaError_t>(reinterpret_cast<CUresult (*)(Args...)>(address_)(args...));
  }

 private:
  void* address_ = nullptr;
};

struct Driver {
  DriverFunction<CUdevice*, int> device{"cuDeviceGet"};
  DriverFunction<CUcontext*, unsigned, CUdevice> create{"cuCtxCreate_v2"};
  DriverFunction<CUcontext> destroy{"cuCtxDestroy_v2"};
  DriverFunction<CUcontext> set_current{"cuCtxSetCurrent"};
  DriverFunction<CUcontext, unsigned> enable_peer_access{"cuCtxEnablePeerAccess"};
  DriverFunction<unsigned, CUpointer_attribute*, void**, CUdeviceptr> describe_pointer{
      "cuPointerGetAttributes"};
};

const Driver& driver() {
  static const Driver functions;
  return functions;
}

}  // namespace

std::shared_ptr<Context> Context::for_gpu(int ordinal) {
  // Never destroyed: a device may be opened while another thread exits.
  static auto& open_contexts = *new std::map<int, std::weak_ptr<Context>>;
  std::shared_ptr<Context> context = open_contexts[ordinal].lock();
  if (!context) open_contexts[ordinal] = context = std::make_shared<Context>(ordinal);
  return context;
}

Context::Context(int ordinal) : ordinal_(ordinal) {
  CUdevice device = 0;
  check(driver().device(&device, ordinal), "cuDeviceGet");
  // Creating pushes on the thread's stack of contexts, which would otherwise only grow.
  static_cast<void>(driver().set_current(nullptr));
  check(driver().create(&handle_, CU_CTX_SCHED_AUTO, device), "cuCtxCreate");
}

Context::~Context() { static_cast<void>(driver().destroy(handle_)); }

void Context::make_current() const { check(driver().set_current(handle_), "cuCtxSetCurrent"); }

bool Context::enable_access_to(const Context& source) const {
  if (&source == this) return true;
  int possible = 0;
  check(cudaDeviceCanAccessPeer(&possible, ordinal_, source.ordinal_), "cudaDeviceCanAccessPeer");
  if (possible == 0) return false;
  const cudaError_t error = driver().enable_peer_access(source.handle_, 0);
  if (error == cudaErrorTooManyPeers || error == cudaErrorPeerAccessUnsupported) return false;
  if (error != cudaErrorPeerAccessAlreadyEnabled) check(error, "cuCtxEnablePeerAccess");
  return true;
}

bool is_pinned(const std::byte* begin, Index bytes) {
  const auto address = reinterpret_cast<CUdeviceptr>(begin);
  unsigned type = 0;
  unsigned is_managed = 0;
  CUdeviceptr range_start = 0;
  std::size_t range_bytes = 0;
  std::array questions{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                       CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, questions.size()> answers{&type, &is_managed, &range_start, &range_bytes};
  check(driver().describe_pointer(questions.size(), questions.data(), answers.data(), address),
        "cuPointerGetAttributes");
  return type == CU_MEMORYTYPE_HOST && is_managed == 0 && address >= range_start &&
         address + bytes <= range_start + range_bytes;
}

}  // namespace tileblas::cuda
