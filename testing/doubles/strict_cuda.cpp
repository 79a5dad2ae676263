// A stand-in for the driver, the CUDA runtime and cuBLAS, with several GPUs. It aborts at what real
// CUDA forbids or leaves undefined, which one real card cannot show. Variables steer it:
//
//   STRICT_CUDA_GPUS, _MIB       how many GPUs, and the memory of each
//   STRICT_CUDA_FAIL, _AT, _ERROR  which function fails, at which call, and with which error
//   STRICT_CUDA_DRIVER           the CUDA version that the driver supports, as 12080
//   STRICT_CUDA_PEERS            0: no links; 1: good links; 2: links that corrupt data
//   STRICT_CUDA_FP64_RATIO       how many times slower double precision claims to be
//   STRICT_CUDA_CAPABILITY       90 for compute capability 9.0
//   STRICT_CUDA_INT8             0: no kernels for it; 1: good ones; 2: ones that give wrong sums
//   STRICT_CUDA_INT8_BAD, _FAULT  how many of the two fail at depths over 96, and how: 0: one wrong
//                                sum; 1: they are not supported; 2: wrong, but not in a trial
//   STRICT_CUDA_INT8_SPLITS      into how many parts the first, algorithm 66, cuts the depth
//   STRICT_CUDA_EXCLUSIVE        1: each GPU allows only one context
//   STRICT_CUDA_PAGEABLE         1: GPUs can use any memory; 2: and the program is using them
//   STRICT_CUDA_SHARED           how many GPUs, from the first on, another process uses
//   STRICT_CUDA_REGISTERED_PAGE  the number of a 4 KiB page that the program has registered
//   STRICT_CUDA_OLD              which GPU cuBLAS does not support
//   STRICT_CUDA_HANG, _HANG_AT   which GPU stops answering, and at which kernel; 0 for on opening
//   STRICT_CUDA_MAX_ORDER        the largest eigenproblem that cuSOLVER accepts
//   STRICT_CUDA_DIVERGES         which of cuSOLVER's decompositions reports an `info` of 1
//   STRICT_CUDA_LIES, _LIE, _LIE_IN  which gives a wrong result with an `info` of 0; see `falsify`
//   STRICT_CUDA_TOGETHER         how many contexts must be in the making before any is made
//   STRICT_CUDA_VERBOSE          1: print each context's GPU, and the cores that allocate its ring
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <latch>
#include <utility>

#include "testing/doubles/strict_cuda_calls.hpp"

namespace strict_cuda {
namespace {

int gpus() { return static_cast<int>(setting("GPUS", 4)); }

int create_context(Object** context, int device) {
  if (setting("EXCLUSIVE", 0) != 0 && state().live_contexts(device) > 0)
    return cudaErrorDevicesUnavailable;
  create(Kind::context, context);
  (*context)->ordinal = device;
  state().make_current(*context);
  if (setting("PAGEABLE", 0) != 0) {
    (*context)->thread = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
    pthread_setname_np((*context)->thread.native_handle(), "cuda-EvtHandlr");
  }
  if (setting("VERBOSE", 0) != 0) std::printf("context on GPU %d\n", device);
  return 0;
}

void print_cores_of_ring() {
  if (cpu_set_t mask; setting("VERBOSE", 0) != 0 && sched_getaffinity(0, sizeof mask, &mask) == 0) {
    std::printf("ring of GPU %d from cores", state().current().ordinal);
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &mask)) std::printf(" %d", core);
    }
    std::puts("");
  }
}

void queue_copy(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                std::size_t width, std::size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  state().use(stream, Kind::stream).pending.emplace_back([=, &context = state().current()] {
    const auto find = [&](const void* address, std::size_t pitch, bool on_host, bool may_be_peer) {
      return locate(on_host ? Kind::pinned_memory : Kind::device_memory, address,
                    (height - 1) * pitch + width, context, may_be_peer);
    };
    const bool is_peer = kind == cudaMemcpyDeviceToDevice;
    std::byte* target = find(to, to_pitch, kind == cudaMemcpyDeviceToHost, false);
    const std::byte* source = find(from, from_pitch, kind == cudaMemcpyHostToDevice, is_peer);
    for (std::size_t row = 0; row < height; ++row)
      std::memcpy(target + row * to_pitch, source + row * from_pitch, width);
    if (is_peer && setting("PEERS", 1) == 2) target[width - 1] ^= std::byte{0x40};
  });
}

}  // namespace
}  // namespace strict_cuda

using namespace strict_cuda;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int strict_cuda_live_contexts() {
  return state().call(__func__, [] { return state().live_contexts(); });
}

int cuInit(unsigned /*flags*/) {
  return state().call(__func__, [] { return State::register_teardown(), 0; });
}

int cuDriverGetVersion(int* version) {
  return *version = static_cast<int>(setting("DRIVER", CUDART_VERSION)), 0;
}

cudaError_t cudaDriverGetVersion(int* version) { return cuDriverGetVersion(version), cudaSuccess; }

int cuDeviceGetCount(int* count) { return *count = gpus(), 0; }

int cuDeviceGet(int* device, int ordinal) {
  return runtime_call(__func__, [&] { require((*device = ordinal) < gpus(), "no such GPU"); });
}

int cuCtxCreate_v2(Object** context, unsigned /*flags*/, int device) {
  static std::latch together(setting("TOGETHER", 0));
  if (!together.try_wait()) together.arrive_and_wait();
  if (setting("HANG", -1) == device && setting("HANG_AT", 0) == 0) hang();
  return runtime_call(__func__, [&] { return create_context(context, device); });
}

int cuDevicePrimaryCtxRetain(Object** context, int device) {
  return runtime_call(__func__, [&] {
    Object*& primary = state().primary_contexts[device];
    const int error = primary == nullptr ? create_context(&primary, device) : 0;
    *context = primary;
    return error;
  });
}

int cuDevicePrimaryCtxRelease_v2(int /*device*/) {
  return runtime_call(__func__, [] {});
}

int cuDevicePrimaryCtxReset_v2(int device) {
  return runtime_call(
      __func__, [&] { state().reset(*std::exchange(state().primary_contexts[device], nullptr)); });
}

int cuDevicePrimaryCtxGetState(int device, unsigned* /*flags*/, int* is_active) {
  return runtime_call(__func__, [&] {
    *is_active = state().primary_contexts[device] != nullptr || setting("PAGEABLE", 0) == 2 ? 1 : 0;
  });
}

int cuPointerGetAttributes(unsigned count, const int* attribute, void** answer,
                           std::uintptr_t address) {
  return runtime_call(__func__, [&] {
    state().current();
    require(count == 1 && *attribute == 2, "only the type of memory is known");
    const bool is_registered = static_cast<long>(address / 4096) == setting("REGISTERED_PAGE", 0);
    *static_cast<unsigned*>(*answer) = is_registered ? 1 : 0;
  });
}

int cuCtxGetId(Object* context, unsigned long long* id) {
  return runtime_call(__func__, [&] {
    *id = reinterpret_cast<std::uintptr_t>(context);
    return context->alive ? cudaSuccess : cudaErrorContextIsDestroyed;
  });
}

int cuCtxDestroy_v2(Object* context) {
  return runtime_call(__func__, [&] { state().destroy(state().use(context, Kind::context)); });
}

int cuCtxSetCurrent(Object* context) {
  return runtime_call(__func__, [&] {
    state().make_current(context != nullptr ? &state().use(context, Kind::context) : nullptr);
  });
}

int cuCtxEnablePeerAccess(Object* peer, unsigned /*flags*/) {
  return runtime_call(__func__, [&] {
    require(setting("PEERS", 1) != 0 && peer->ordinal != state().current().ordinal, "no such link");
    const bool is_new = state().current().readable.insert(&state().use(peer, Kind::context)).second;
    return is_new ? cudaSuccess : cudaErrorPeerAccessAlreadyEnabled;
  });
}

int nvmlInit_v2() { return 0; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, long* card) {
  return *card = std::strtol(address + 5, nullptr, 16) / 0x20, 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(long card, unsigned* room, void* /*processes*/) {
  return state().call(__func__, [&] {
    constexpr int insufficient_size = 7;
    const unsigned count = (state().live_contexts(static_cast<int>(card)) > 0 ? 1 : 0) +
                           (card < setting("SHARED", 0) ? 1 : 0);
    return std::exchange(*room, count) < count ? insufficient_size : 0;
  });
}

const char* cudaGetErrorString(cudaError_t /*error*/) { return "an injected error"; }

cudaError_t cudaGetDeviceCount(int* count) {
  return runtime_call(__func__, [&] { *count = gpus(); });
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int size, int device) {
  return runtime_call(__func__,
                      [&] { std::snprintf(text, size, "0000:%02X:00.0", 0x1a + 0x20 * device); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return runtime_call(__func__, [&] {
    std::snprintf(properties->name, sizeof properties->name, "Strict %d", device);
    properties->totalGlobalMem = setting("MIB", 256) << 20;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  return runtime_call(__func__, [&] {
    const std::map<cudaDeviceAttr, long> values{
        {cudaDevAttrComputeMode,
         setting("EXCLUSIVE", 0) != 0 ? cudaComputeModeExclusiveProcess : 0},
        {cudaDevAttrComputeCapabilityMajor, setting("CAPABILITY", 89) / 10},
        {cudaDevAttrComputeCapabilityMinor, setting("CAPABILITY", 89) % 10},
        {cudaDevAttrPageableMemoryAccess, setting("PAGEABLE", 0)},
        {cudaDevAttrMultiProcessorCount, 100},
        {cudaDevAttrClockRate, 1500000},
        {cudaDevAttrMemoryClockRate, 10000000},
        {cudaDevAttrGlobalMemoryBusWidth, 384},
        {cudaDevAttrSingleToDoublePrecisionPerfRatio, setting("FP64_RATIO", 2)}};
    require(values.contains(attribute), "an unknown attribute");
    *value = static_cast<int>(values.at(attribute));
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* possible, int device, int peer) {
  return runtime_call(__func__,
                      [&] { *possible = device != peer && setting("PEERS", 1) != 0 ? 1 : 0; });
}

cudaError_t cudaDeviceSynchronize() {
  return runtime_call(__func__, [] { state().current(); });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return runtime_call(__func__, [&] {
    *free = state().free_bytes(state().current().ordinal);
    *total = setting("MIB", 256) << 20;
  });
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  return runtime_call(__func__,
                      [&] { return state().allocate(Kind::device_memory, address, bytes); });
}

cudaError_t cudaHostAlloc(void** address, std::size_t bytes, unsigned /*flags*/) {
  return runtime_call(__func__, [&] {
    print_cores_of_ring();
    return state().allocate(Kind::pinned_memory, address, bytes);
  });
}

cudaError_t cudaHostRegister(void* address, std::size_t bytes, unsigned /*flags*/) {
  return runtime_call(__func__,
                      [&] { print_cores_of_ring(), state().register_memory(address, bytes); });
}

cudaError_t cudaHostUnregister(void* address) {
  return runtime_call(__func__, [&] { state().unregister_memory(address); });
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaFree(void* address) {
  return runtime_call(__func__, [&] { state().release(Kind::device_memory, address); });
}

cudaError_t cudaFreeHost(void* address) {
  return runtime_call(__func__, [&] { state().release(Kind::pinned_memory, address); });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  require(flags == cudaStreamNonBlocking, "a stream would wait for the default stream");
  return runtime_call(__func__, [&] { create(Kind::stream, stream); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return runtime_call(__func__, [&] { state().destroy(state().use(stream, Kind::stream)); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_call(__func__, [&] { State::run(state().use(stream, Kind::stream)); });
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return runtime_call(__func__, [&] {
    Object& stream = state().use(handle, Kind::stream);
    if (stream.pending.empty()) return cudaSuccess;
    State::run(stream);
    return cudaErrorNotReady;
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return runtime_call(__func__, [&] {
    create(Kind::event, event);
    state().use(*event, Kind::event).is_timed = (flags & cudaEventDisableTiming) == 0;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call(__func__, [&] { state().destroy(state().use(event, Kind::event)); });
}

cudaError_t cudaEventRecord(cudaEvent_t handle, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    Object& event = state().use(handle, Kind::event);
    require(!event.is_pending, "an event was recorded again before it had happened");
    event.is_pending = true;
    event.stream = &state().use(stream, Kind::stream);
    event.stream->pending.emplace_back([&event] {
      event.is_pending = false;
      event.time = std::chrono::steady_clock::now();
    });
  });
}

cudaError_t cudaEventQuery(cudaEvent_t handle) {
  return runtime_call(__func__, [&] {
    Object& event = state().use(handle, Kind::event);
    if (!event.is_pending) return cudaSuccess;
    State::run(*event.stream, &event);
    return cudaErrorNotReady;
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return runtime_call(__func__, [&] {
    const auto time_of = [](cudaEvent_t handle) {
      const Object& event = state().use(handle, Kind::event);
      require(event.is_timed && event.stream != nullptr && !event.is_pending,
              "an event has no time");
      return event.time;
    };
    *milliseconds = std::chrono::duration<float, std::milli>(time_of(end) - time_of(start)).count();
  });
}

cudaError_t cudaMemsetAsync(void* address, int value, std::size_t bytes, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    state().use(stream, Kind::stream).pending.emplace_back([=, &context = state().current()] {
      std::memset(locate(Kind::device_memory, address, bytes, context), value, bytes);
    });
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return runtime_call(__func__,
                      [&] { queue_copy(to, bytes, from, bytes, bytes, 1, kind, stream); });
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                              std::size_t from_pitch, std::size_t width, std::size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  require(width <= std::min(to_pitch, from_pitch), "a pitch is less than the width");
  return runtime_call(
      __func__, [&] { queue_copy(to, to_pitch, from, from_pitch, width, height, kind, stream); });
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
