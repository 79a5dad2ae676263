#pragma once

#include <cuda.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "runtime/devices/cuda/errors.hpp"
#include "runtime/support/spinning.hpp"

namespace tileblas::cuda {

/// A CUDA context, shared by the logical devices on one card. Safe from any thread.
///
/// The runtime API and cuBLAS work in whichever context is current. Staying out of the primary one
/// means that the program's `cudaDeviceReset` cannot destroy our objects, that it never finds its
/// flags or peer access already set, and that closing a device gives back every byte. But a card in
/// exclusive-process mode allows only one context, so there we share the primary one.
///
/// Once the card has stopped answering, or the program has reset a shared context, every `run`
/// fails at once. So nothing more is asked of CUDA, not even to free memory.
class Context {
 public:
  using Clock = std::chrono::steady_clock;

  static std::shared_ptr<Context> for_gpu(int ordinal, std::chrono::seconds timeout);
  /// How many exist that are not primary ones.
  static int count() { return count_; }

  Context(int ordinal, std::chrono::seconds timeout);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  int ordinal() const { return ordinal_; }

  /// Runs `body` with this context current, as `guarded` does. Any thread may serve any device, so
  /// every operation goes through here.
  template <class Body>
  auto run(Body body) const noexcept {
    return guarded([&] {
      make_current();
      return body();
    });
  }

  /// Lets this context, which must be current, read `source`'s memory directly, if it can.
  bool enable_access_to(const Context& source) const;

  /// Extends the timeout, so that the slowest card could run its queue of such kernels.
  void allow_for(double flops) const;

  /// Gives the card up, and throws, if an operation that began at `start` should have ended by now.
  void check_deadline(Clock::time_point start) const;

  /// Polls, since CUDA's own waits have no time limit. `query` gives an event's or a stream's
  /// state.
  void wait(const char* operation, auto query) const {
    const Clock::time_point start = Clock::now();
    cudaError_t state = cudaSuccess;
    while ((state = query()) == cudaErrorNotReady) {
      check_deadline(start);
      Clock::now() - start < time_before_sleep ? std::this_thread::yield()
                                               : std::this_thread::sleep_for(poll_interval);
    }
    check(state, operation);
  }

 private:
  enum class Health : std::uint8_t { good, reset, hung };

  void make_current() const;

  static inline constinit std::atomic<int> count_ = 0;

  int ordinal_;
  std::chrono::seconds timeout_;
  CUdevice device_ = 0;
  CUcontext handle_ = nullptr;
  bool is_primary_ = false;
  unsigned long long id_ = 0;  ///< Of a primary context; a reset changes it.
  mutable std::atomic<double> longest_kernel_flops_ = 0;
  mutable std::atomic<Health> health_ = Health::good;
};

/// Releases an object in its context. If that fails, the object goes with the context.
template <auto release>
struct Releaser {
  const Context* context = nullptr;

  void operator()(auto* object) const noexcept {
    static_cast<void>(context->run([object] { static_cast<void>(release(object)); }));
  }
};

using Stream = std::unique_ptr<CUstream_st, Releaser<cudaStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, Releaser<cudaEventDestroy>>;
using DeviceMemory = std::unique_ptr<std::byte, Releaser<cudaFree>>;
using Blas = std::unique_ptr<cublasContext, Releaser<TILEBLAS_NVIDIA(cublasDestroy)>>;

/// `context` must be current for these two. An urgent stream's kernels go before those of others.
Stream make_stream(const Context& context, bool is_urgent = false);
DeviceMemory allocate_on_device(const Context& context, Index bytes);

/// Whether any card that can read memory that is not pinned has a primary context. On a card in
/// exclusive-process mode that may be just ours, but the program could share it at any time.
bool program_may_use_pageable_memory();

/// Whether any context knows any of that host memory. Some context must be current.
bool has_registered_pages(const std::byte* memory, Index bytes);

}  // namespace tileblas::cuda
