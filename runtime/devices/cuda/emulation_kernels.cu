#include "runtime/devices/cuda/emulation_kernels.hpp"
#include "runtime/emulation/arithmetic/stages.hpp"

namespace tileblas::cuda {
namespace {

using emulation::Int64;

constexpr int threads = 256;

/// The blocks are numbered along one axis, because the others are too short.
template <class Item>
__global__ __launch_bounds__(threads) void run_items(Int64 width, unsigned blocks_across,
                                                     Item item) {
  const Int64 x = Int64{blockIdx.x % blocks_across} * threads + threadIdx.x;
  if (x < width) item(x, blockIdx.x / blocks_across);
}

struct Grid {
  cudaStream_t stream;

  template <class Item>
  void operator()(Int64 width, Int64 height, const Item& item) const {
    const auto across = static_cast<unsigned>((width + threads - 1) / threads);
    run_items<<<across* static_cast<unsigned>(height), threads, 0, stream>>>(width, across, item);
  }
};

}  // namespace

cudaError_t queue_stage(cudaStream_t stream, emulation::Stage stage, const emulation::Job& job) {
  static_cast<void>(cudaGetLastError());  // An earlier failure has been dealt with.
  emulation::run_stage(Grid{stream}, stage, job);
  return cudaGetLastError();
}

}  // namespace tileblas::cuda
