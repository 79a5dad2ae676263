#pragma once

#include <cuda.h>

#include <memory>

#include "runtime/devices/cuda/errors.hpp"

namespace tileblas::cuda {

/// A CUDA context of our own, shared by the logical devices on one card.
///
/// The runtime API and cuBLAS work in whichever context is current. Staying out of the primary one
/// means that the program's `cudaDeviceReset` cannot destroy our objects, that it never finds its
/// flags or peer access already set, and that closing a device gives back every byte.
class Context {
 public:
  /// For one thread at a time.
  static std::shared_ptr<Context> for_gpu(int ordinal);

  explicit Context(int ordinal);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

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

 private:
  void make_current() const;

  int ordinal_;
  CUcontext handle_ = nullptr;
};

/// Whether a range of host memory lies within one that was pinned. A context must be current.
bool is_pinned(const std::byte* begin, Index bytes);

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
using Blas = std::unique_ptr<cublasContext, Releaser<cublasDestroy>>;

/// `context` must be current.
inline Stream make_stream(const Context& context) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
  return Stream(stream, {&context});
}

}  // namespace tileblas::cuda
