#include "runtime/devices/cuda/context.hpp"

#include <dlfcn.h>

#include <map>
#include <mutex>

namespace tileblas::cuda {
namespace {

void* find_in_driver(const char* name) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

/// A function of the driver. It is looked up, since a build machine need not have a driver to link
/// to. The driver numbers its errors as the runtime does.
template <class... Args>
class DriverFunction {
 public:
  explicit DriverFunction(const char* name) : address_(find_in_driver(name)) {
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
  DriverFunction<CUcontext*, CUdevice> retain_primary{"cuDevicePrimaryCtxRetain"};
  DriverFunction<CUdevice> release_primary{"cuDevicePrimaryCtxRelease_v2"};
  DriverFunction<CUcontext> set_current{"cuCtxSetCurrent"};
  DriverFunction<CUcontext, unsigned> enable_peer_access{"cuCtxEnablePeerAccess"};
  DriverFunction<CUdevice, unsigned*, int*> primary_state{"cuDevicePrimaryCtxGetState"};
  DriverFunction<unsigned, CUpointer_attribute*, void**, CUdeviceptr> pointer_attributes{
      "cuPointerGetAttributes"};
};

const Driver& driver() {
  static const Driver functions;
  return functions;
}

/// 0 for a context that is gone, and with a driver from before CUDA 12.
unsigned long long id_of(CUcontext context) {
  static const auto ask =
      reinterpret_cast<CUresult (*)(CUcontext, unsigned long long*)>(find_in_driver("cuCtxGetId"));
  unsigned long long id = 0;
  return ask != nullptr && ask(context, &id) == CUDA_SUCCESS ? id : 0;
}

}  // namespace

std::shared_ptr<Context> Context::for_gpu(int ordinal, std::chrono::seconds timeout) {
  struct Card {
    std::mutex mutex;
    std::weak_ptr<Context> context;
  };
  // Never destroyed: a device may be opened while another thread exits.
  static auto& cards = *new std::map<int, Card>;
  static constinit std::mutex cards_mutex;
  std::unique_lock listing(cards_mutex);
  Card& card = cards[ordinal];
  listing.unlock();

  const std::scoped_lock lock(card.mutex);
  std::shared_ptr<Context> context = card.context.lock();
  if (!context || context->health_ == Health::reset) {
    card.context = context = std::make_shared<Context>(ordinal, timeout);
  }
  return context;
}

Context::Context(int ordinal, std::chrono::seconds timeout) : ordinal_(ordinal), timeout_(timeout) {
  check(driver().device(&device_, ordinal), "cuDeviceGet");
  int mode = 0;
  check(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, ordinal), "cudaDeviceGetAttribute");
  is_primary_ = mode == cudaComputeModeExclusiveProcess;
  if (is_primary_) {
    check(driver().retain_primary(&handle_, device_), "cuDevicePrimaryCtxRetain");
    id_ = id_of(handle_);
  } else {
    check(driver().create(&handle_, CU_CTX_SCHED_AUTO, device_), "cuCtxCreate");
    ++count_;
  }
}

Context::~Context() {
  if (health_ == Health::hung) return;
  static_cast<void>(is_primary_ ? driver().release_primary(device_) : driver().destroy(handle_));
  if (!is_primary_) --count_;
}

void Context::make_current() const {
  if (is_primary_ && health_ == Health::good && id_of(handle_) != id_) health_ = Health::reset;
  if (health_ == Health::hung) throw Error{{Fault::fatal, "waiting", no_answer}};
  if (health_ == Health::reset) {
    throw Error{
        {Fault::recoverable, "cuCtxGetId", "the program has reset the card's only context"}};
  }
  check(driver().set_current(handle_), "cuCtxSetCurrent");
}

bool program_may_use_pageable_memory() {
  int count = 0;
  check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    unsigned flags = 0;
    int is_active = 0, is_possible = 0;
    check(driver().device(&device, ordinal), "cuDeviceGet");
    check(driver().primary_state(device, &flags, &is_active), "cuDevicePrimaryCtxGetState");
    if (is_active == 0) continue;
    check(cudaDeviceGetAttribute(&is_possible, cudaDevAttrPageableMemoryAccess, ordinal),
          "cudaDeviceGetAttribute");
    if (is_possible != 0) return true;
  }
  return false;
}

// CUDA answers only for single addresses, and a program may register any page.
bool has_registered_pages(const std::byte* memory, Index bytes) {
  constexpr CUdeviceptr least_page = 4096;
  const auto first = reinterpret_cast<CUdeviceptr>(memory);
  for (CUdeviceptr at = first; at < first + bytes; at = (at / least_page + 1) * least_page) {
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void* answer = &type;
    check(driver().pointer_attributes(1, &attribute, &answer, at), "cuPointerGetAttributes");
    if (type != 0) return true;
  }
  return false;
}

void Context::allow_for(double flops) const {
  if (flops > longest_kernel_flops_) longest_kernel_flops_ = flops;
}

void Context::check_deadline(Clock::time_point start) const {
  // Sixteen steps are queued at most, and the slowest card does 100 GFLOP/s.
  const std::chrono::duration<double> for_kernels(16 * longest_kernel_flops_ / 100e9);
  if (Clock::now() - start > timeout_ + for_kernels) health_ = Health::hung;
  if (health_ == Health::hung) throw Error{{Fault::fatal, "waiting", no_answer}};
}

bool Context::enable_access_to(const Context& source) const {
  if (&source == this) return true;
  // The program would find its own peer access already enabled.
  if (is_primary_) return false;
  int possible = 0;
  check(cudaDeviceCanAccessPeer(&possible, ordinal_, source.ordinal_), "cudaDeviceCanAccessPeer");
  if (possible == 0) return false;
  const cudaError_t error = driver().enable_peer_access(source.handle_, 0);
  if (error == cudaErrorTooManyPeers || error == cudaErrorPeerAccessUnsupported) return false;
  if (error != cudaErrorPeerAccessAlreadyEnabled) check(error, "cuCtxEnablePeerAccess");
  return true;
}

Stream make_stream(const Context& context, bool is_urgent) {
  constexpr int highest_priority = -100;  // CUDA clamps it to the card's range.
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                     is_urgent ? highest_priority : 0),
        "cudaStreamCreate");
  return Stream(stream, {&context});
}

DeviceMemory allocate_on_device(const Context& context, Index bytes) {
  void* memory = nullptr;
  check_allocation(cudaMalloc(&memory, bytes), "cudaMalloc", bytes, [] {
    std::size_t free = 0;
    std::size_t total = 0;
    static_cast<void>(cudaMemGetInfo(&free, &total));
    return static_cast<Index>(free);
  });
  return DeviceMemory(static_cast<std::byte*>(memory), {&context});
}

}  // namespace tileblas::cuda
