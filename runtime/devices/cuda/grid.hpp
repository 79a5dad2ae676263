// Runs the kernels of runtime/portable/ and of emulation on a GPU. Only nvcc compiles this.
#pragma once

#include <cuda_runtime_api.h>

#include "runtime/portable/numbers.hpp"

namespace tileblas::cuda {

using portable::Int64;

inline constexpr int warp = 32;
inline constexpr unsigned whole_warp = 0xffffffff;
inline constexpr int grid_threads = 256;

/// The blocks are numbered along one axis, because the others are too short.
template <class Item>
__global__ __launch_bounds__(grid_threads) void run_items(Int64 width, unsigned blocks_across,
                                                          Item item) {
  const Int64 x = Int64{blockIdx.x % blocks_across} * grid_threads + threadIdx.x;
  if (x < width) item(x, blockIdx.x / blocks_across);
}

struct Grid {
  cudaStream_t stream;

  template <class Item>
  void operator()(Int64 width, Int64 height, const Item& item) const {
    const auto across = static_cast<unsigned>((width + grid_threads - 1) / grid_threads);
    const unsigned blocks = across * static_cast<unsigned>(height);
    run_items<<<blocks, grid_threads, 0, stream>>>(width, across, item);
  }
};

/// Gives the first error of the launches that `queue` makes.
template <class Queue>
cudaError_t error_of(Queue queue) {
  static_cast<void>(cudaGetLastError());  // An earlier failure has been dealt with.
  queue();
  return cudaGetLastError();
}

/// The same, where `queue` gets a zero of the array's element type.
template <class Queue>
cudaError_t launch_for(const portable::Array& x, Queue queue) {
  return error_of([&] { portable::with_element(x, queue); });
}

}  // namespace tileblas::cuda
