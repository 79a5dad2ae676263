#include "runtime/devices/cuda/element_kernels.hpp"

namespace tileblas::cuda {
namespace {

constexpr int threads = 256;

template <class Real, int reals>
struct alignas(sizeof(Real) * reals) Element {
  using Part = Real;
  Real parts[reals];
};

/// Calls `launch` with a zero of the matrix's element type.
template <class Launch>
cudaError_t with_element(const DeviceMatrix& matrix, Launch launch) {
  static_cast<void>(cudaGetLastError());  // An earlier failure has been dealt with.
  if (matrix.real_bytes == sizeof(float)) {
    matrix.reals == 1 ? launch(Element<float, 1>{}) : launch(Element<float, 2>{});
  } else {
    matrix.reals == 1 ? launch(Element<double, 1>{}) : launch(Element<double, 2>{});
  }
  return cudaGetLastError();
}

template <class T>
__device__ T* column(const DeviceMatrix& matrix, long j) {
  return static_cast<T*>(matrix.data) + j * matrix.ld;
}

/// A block for each column.
template <class T>
__global__ void set_column(DeviceMatrix from, DeviceMatrix to, Selection selection) {
  const long j = blockIdx.x;
  for (long i = threadIdx.x; i < to.rows; i += threads) {
    T value{};
    if (i < j ? selection.above : i > j ? selection.below : selection.diagonal)
      value = column<T>(from, j)[i];
    if (i == j && selection.has_real_diagonal) value = T{{value.parts[0]}};
    if (i == j && selection.has_ones) value = T{{1}};
    column<T>(to, j)[i] = value;
  }
}

/// A block for each column.
template <class T, class Real>
__global__ void divide_column(DeviceMatrix c, const Real* divisors, Real share) {
  for (long i = threadIdx.x; i < c.rows; i += threads) {
    for (Real& part : column<T>(c, blockIdx.x)[i].parts)
      part = divisors[i] > share * divisors[0] ? part / divisors[i] : 0;
  }
}

/// A batch of swaps involves at most twice as many rows. Each thread follows one of them through
/// all the swaps, and notes where it starts and ends.
__global__ void compose_swaps(const int* pivots, int first, int count, long rows, bool in_reverse,
                              int2* moves) {
  __shared__ int others[swaps_per_batch];
  for (int i = threadIdx.x; i < count; i += threads) {
    const int pivot = pivots[first + i];
    others[i] = pivot >= 1 && pivot <= rows ? pivot - 1 : first + i;
  }
  __syncthreads();

  const int move = blockIdx.x * threads + threadIdx.x;
  if (move >= 2 * count) return;
  const int start = move < count ? first + move : others[move - count];
  int row = start;
  for (int turn = 0; turn < count; ++turn) {
    const int i = in_reverse ? count - 1 - turn : turn;
    row = row == first + i ? others[i] : row == others[i] ? first + i : row;
  }
  moves[move] = {start, row};
}

/// A block for each column, which reads all that moves before it writes any.
template <class T>
__global__ void move_rows(DeviceMatrix c, const int2* moves, int count) {
  constexpr int moves_per_thread = 2 * swaps_per_batch / threads;
  T* const x = column<T>(c, blockIdx.x);
  T held[moves_per_thread];
  for (int k = 0; k < moves_per_thread; ++k) {
    if (const int move = threadIdx.x + k * threads; move < count) held[k] = x[moves[move].x];
  }
  __syncthreads();
  for (int k = 0; k < moves_per_thread; ++k) {
    if (const int move = threadIdx.x + k * threads; move < count) x[moves[move].y] = held[k];
  }
}

}  // namespace

cudaError_t set_elements(cudaStream_t stream, DeviceMatrix from, DeviceMatrix to,
                         Selection selection) {
  return with_element(to, [&](auto zero) {
    set_column<decltype(zero)><<<to.cols, threads, 0, stream>>>(from, to, selection);
  });
}

cudaError_t divide_rows(cudaStream_t stream, DeviceMatrix c, const void* divisors, double share) {
  return with_element(c, [&](auto zero) {
    using Real = typename decltype(zero)::Part;
    divide_column<decltype(zero)><<<c.cols, threads, 0, stream>>>(
        c, static_cast<const Real*>(divisors), static_cast<Real>(share));
  });
}

cudaError_t swap_rows(cudaStream_t stream, DeviceMatrix c, const int* pivots, long count,
                      bool in_reverse, void* scratch) {
  auto* const moves = static_cast<int2*>(scratch);
  const long batches = (count + swaps_per_batch - 1) / swaps_per_batch;
  return with_element(c, [&](auto zero) {
    for (long turn = 0; turn < batches; ++turn) {
      const int first = (in_reverse ? batches - 1 - turn : turn) * swaps_per_batch;
      const int size = count - first < swaps_per_batch ? count - first : swaps_per_batch;
      compose_swaps<<<(2 * size + threads - 1) / threads, threads, 0, stream>>>(
          pivots, first, size, c.rows, in_reverse, moves);
      move_rows<decltype(zero)><<<c.cols, threads, 0, stream>>>(c, moves, 2 * size);
    }
  });
}

}  // namespace tileblas::cuda
