#include "runtime/devices/cuda/grid.hpp"
#include "runtime/devices/cuda/lu_kernels.hpp"

namespace tileblas::cuda {
namespace {

using namespace portable;

constexpr int most_threads = 512;
constexpr int most_blocks = 192;
static_assert(leaf_width == warp, "a warp holds a row of a leaf");

__device__ unsigned most_in_warp(unsigned x) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(whole_warp, x);
#else
  for (int distance = warp / 2; distance > 0; distance /= 2)
    x = max(x, __shfl_xor_sync(whole_warp, x, distance));
  return x;
#endif
}

/// A row that may become the pivot's.
struct Candidate {
  Uint64 rank;  ///< 0 for no row, 1 for a zero, 2 for a NaN, and then by size.
  int row;

  template <class T>
  static __device__ Candidate of(T x, int row) {
    typename T::Real size = 0;
    for (const auto part : x.parts) size += fabs(part);
    return {size == 0 ? 1 : size != size ? 2 : Uint64{2} + same_bits<typename T::Bits>(size), row};
  }

  /// Of equals, the first row wins.
  __device__ void consider(Candidate other) {
    if (other.rank > rank || (other.rank == rank && other.row < row)) *this = other;
  }

  __device__ Candidate best_in_warp() const {
    const Uint64 high = most_in_warp(rank >> 32);
    const Uint64 best = high << 32 | most_in_warp(rank >> 32 == high ? rank : 0);
    return {best, static_cast<int>(~most_in_warp(rank == best ? ~row : 0))};
  }
};

/// A value that one block sends to others. Each word carries the number of the column that it is
/// for, so a reader needs no barrier or fence, which would double a column's time.
template <class Value>
class Message {
 public:
  __device__ void send(Value value, unsigned column) {
    const auto parts = same_bits<Parts>(value);
#pragma unroll
    for (int i = 0; i < count; ++i) words_[i] = Uint64{column + 1} << 32 | parts.each[i];
  }

  /// False if it has yet to arrive.
  __device__ bool read(unsigned column, Value& value) const {
    Parts parts;
    bool has_arrived = true;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const Uint64 word = words_[i];
      parts.each[i] = word;
      has_arrived &= word >> 32 == column + 1;
    }
    value = same_bits<Value>(parts);
    return has_arrived;
  }

 private:
  static constexpr int count = sizeof(Value) / sizeof(unsigned);
  struct Parts {
    unsigned each[count];
  };

  volatile Uint64 words_[count];
};

/// What the blocks tell each other about one column. There is one for even columns and one for odd,
/// since a block may be a column ahead of the others.
template <class T>
struct Offers {
  Message<Candidate> candidates[most_blocks];
  Message<T> rows[most_blocks][leaf_width];
  Message<T> top_row[leaf_width];
};
static_assert(2 * sizeof(Offers<Element<double, 2>>) <= leaf_scratch_bytes);

/// In shared memory the rows are this far apart, which spreads a column over the banks.
constexpr int shared_pitch = leaf_width + 1;

/// The rows of a leaf that one block keeps: in shared memory, or where they lie in the panel.
template <class T, bool is_shared>
struct Rows {
  static constexpr int batch = 8;  ///< Loads that are under way together.

  T* values;
  Int64 ld;
  int top;
  int end;
  int width;

  __device__ T& at(int i, int j) const {
    return is_shared ? values[(i - top) * shared_pitch + j] : values[i - top + j * ld];
  }
  __device__ bool has(int i) const { return i >= top && i < end; }

  /// Those of this thread, from row `first` down.
  template <class Body>
  __device__ void for_each(int first, Body body) const {
#pragma unroll 1
    for (int i = top + threadIdx.x; i < end; i += blockDim.x) {
      if (i >= first) body(i);
    }
  }

  template <class Other>
  __device__ void copy_to(const Other& to) const {
    for_each(0, [&](int i) {
#pragma unroll
      for (int start = 0; start < leaf_width; start += batch) {
        T part[batch];
#pragma unroll
        for (int k = 0; k < batch; ++k) part[k] = start + k < width ? at(i, start + k) : T{};
#pragma unroll
        for (int k = 0; k < batch; ++k) {
          if (start + k < width) to.at(i, start + k) = part[k];
        }
      }
    });
  }

  /// Subtracts row i's multiple of pivot row j, in the columns from `first` on.
  __device__ void eliminate(int i, int j, int first, const T* pivot_row) const {
    const T multiplier = at(i, j);
#pragma unroll
    for (int start = 0; start < leaf_width; start += batch) {
      if (start + batch <= first) continue;
      T rest[batch];
#pragma unroll
      for (int k = start; k < start + batch; ++k) {
        if (is_shared || k < width) rest[k - start] = at(i, k) - multiplier * pivot_row[k];
      }
#pragma unroll
      for (int k = start; k < start + batch; ++k) {
        if (k >= first && k < width) at(i, k) = rest[k - start];
      }
    }
  }
};

/// For the first warp of each block, with a lane for each column. Swaps the best row of all blocks
/// with row j, and leaves a copy of it in `pivot_row`.
template <class T, bool is_shared>
__device__ void swap_in_pivot(const Leaf& leaf, Offers<T>& offers, const Rows<T, is_shared>& mine,
                              int height, int j, Candidate best, T* pivot_row) {
  const int lane = threadIdx.x, column = leaf.first + j;
  const bool is_used = lane < mine.width;
  if (is_used && best.rank > 0) offers.rows[blockIdx.x][lane].send(mine.at(best.row, lane), column);
  if (is_used && mine.has(j)) offers.top_row[lane].send(mine.at(j, lane), column);

#pragma unroll 1
  for (int block = lane; block < gridDim.x; block += warp) {
    Candidate other;
    while (!offers.candidates[block].read(column, other)) {
    }
    best.consider(other);
  }
  const int winner = best.best_in_warp().row;
  if (lane == 0 && blockIdx.x == 0) leaf.pivots[column] = leaf.first + winner + 1;
  if (!is_used) return;

  T value, top_row;
  const Message<T>& winners_row = offers.rows[winner / height][lane];
  while (!(winners_row.read(column, value) & offers.top_row[lane].read(column, top_row))) {
  }
  pivot_row[lane] = value;
  if (mine.has(winner)) mine.at(winner, lane) = top_row;
  if (mine.has(j)) mine.at(j, lane) = value;
}

/// Each block takes `height` rows, and keeps them in shared memory if they fit. All the blocks must
/// be running at once. The result does not depend on how many there are.
template <class T, bool fits>
__global__ __launch_bounds__(most_threads) void factor_columns(Leaf leaf, int height) {
  extern __shared__ double2 shared_memory[];
  __shared__ Candidate of_warps[warp];
  __shared__ T pivot_row[leaf_width];

  const int top = blockIdx.x * height;
  const int end = least<Int64>(Int64{top} + height, leaf.panel.rows - leaf.first);
  T* const corner = &leaf.panel.at<T>(leaf.first + top, leaf.first);
  const Rows<T, false> stored{corner, leaf.panel.ld, top, end, leaf.width};
  const Rows<T, fits> mine{fits ? reinterpret_cast<T*>(shared_memory) : corner, leaf.panel.ld, top,
                           end, leaf.width};
  const bool leads = threadIdx.x < warp;

  if (fits) stored.copy_to(mine);
  Candidate best{};
  mine.for_each(0, [&](int i) { best.consider(Candidate::of(mine.at(i, 0), i)); });
  for (int j = 0; j < leaf.width; ++j) {
    Offers<T>& offers = static_cast<Offers<T>*>(leaf.scratch)[j % 2];
    best = best.best_in_warp();
    if (threadIdx.x % warp == 0) of_warps[threadIdx.x / warp] = best;
    __syncthreads();
    if (leads) {
      best = (threadIdx.x < blockDim.x / warp ? of_warps[threadIdx.x] : best).best_in_warp();
      if (threadIdx.x == 0) offers.candidates[blockIdx.x].send(best, leaf.first + j);
    }
    // Only this column has had the last update. The others get it while the candidates travel.
    if (j > 0) mine.for_each(j, [&](int i) { mine.eliminate(i, j - 1, j + 1, pivot_row); });
    __syncthreads();
    if (leads) swap_in_pivot(leaf, offers, mine, height, j, best, pivot_row);
    __syncthreads();

    best = {};
    mine.for_each(j + 1, [&](int i) {
      const T pivot = pivot_row[j];
      const T multiplier = pivot.size_bits() != 0 ? mine.at(i, j) / pivot : mine.at(i, j);
      mine.at(i, j) = multiplier;
      if (j + 1 == leaf.width) return;
      const T next = mine.at(i, j + 1) - multiplier * pivot_row[j + 1];
      mine.at(i, j + 1) = next;
      best.consider(Candidate::of(next, i));
    });
  }
  if (fits) mine.copy_to(stored);
}

constexpr int columns_per_block = 8;

/// A warp for each column outside the leaf, which swaps its rows and solves with the leaf's L.
template <class T>
__global__ __launch_bounds__(columns_per_block* warp) void update_other_columns(Leaf leaf) {
  __shared__ int others[leaf_width];
  const int lane = threadIdx.x % warp;
  if (threadIdx.x < leaf.width) others[lane] = leaf.pivots[leaf.first + lane] - 1;
  __syncthreads();
  const Int64 j = Int64{blockIdx.x} * columns_per_block + threadIdx.x / warp;
  if (j >= leaf.panel.cols || (j >= leaf.first && j < leaf.first + leaf.width)) return;

  // Each lane follows the two rows of one swap through all the swaps, so they move only once.
  const bool is_used = lane < leaf.width;
  T* const column = &leaf.panel.at<T>(0, j);
  int rows[2] = {leaf.first + (is_used ? lane : 0), others[is_used ? lane : 0]};
  const T held[2] = {column[rows[0]], column[rows[1]]};
  for (int k = 0; k < leaf.width; ++k) {
    for (int& row : rows)
      row = row == leaf.first + k ? others[k] : row == others[k] ? leaf.first + k : row;
  }
  __syncwarp();
  if (is_used) column[rows[0]] = held[0], column[rows[1]] = held[1];
  if (j < leaf.first || j >= leaf.solved_end) return;

  __syncwarp();
  T x = is_used ? column[leaf.first + lane] : T{};
#pragma unroll
  for (int k = 0; k < leaf_width; ++k) {
    T solved = x;
    for (auto& part : solved.parts) part = __shfl_sync(whole_warp, part, k);
    if (is_used && lane > k) x = x - leaf.panel.at<T>(leaf.first + lane, leaf.first + k) * solved;
  }
  if (is_used) column[leaf.first + lane] = x;
}

int attribute(cudaDeviceAttr which) {
  int device = 0, value = 1;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&value, which, device);
  return value;
}

template <class T>
void queue_leaf(cudaStream_t stream, Leaf leaf) {
  constexpr int static_bytes = 2048;
  const Int64 rows = leaf.panel.rows - leaf.first;
  // Short blocks eliminate sooner, but a warp takes longer to hear from more blocks than it has
  // lanes.
  constexpr Int64 short_height = (64 << 10) / (leaf_width * sizeof(T));
  const Int64 wanted_height = rows <= warp * short_height ? short_height : 2 * short_height;
  const int room = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - static_bytes;
  const Int64 processors = least(attribute(cudaDevAttrMultiProcessorCount), most_blocks);
  constexpr Int64 row_bytes = shared_pitch * sizeof(T);
  int height =
      greatest(least(wanted_height, room / row_bytes), (rows + processors - 1) / processors);
  const Int64 bytes = height * row_bytes;
  const bool fits = bytes <= room;
  const auto kernel = fits ? factor_columns<T, true> : factor_columns<T, false>;
  if (fits) cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, room);

  if (leaf.first == 0) cudaMemsetAsync(leaf.scratch, 0, 2 * sizeof(Offers<T>), stream);
  void* arguments[] = {&leaf, &height};
  const cudaError_t error = cudaLaunchCooperativeKernel(
      kernel, (rows + height - 1) / height, least(most_threads, (height + warp - 1) / warp * warp),
      arguments, fits ? bytes : 0, stream);
  if (error != cudaSuccess) return;  // There are no pivots to swap by.
  const unsigned blocks = (leaf.panel.cols + columns_per_block - 1) / columns_per_block;
  update_other_columns<T><<<blocks, columns_per_block * warp, 0, stream>>>(leaf);
}

}  // namespace

cudaError_t factor_leaf(cudaStream_t stream, const Leaf& leaf) {
  return launch_for(leaf.panel, [&](auto zero) { queue_leaf<decltype(zero)>(stream, leaf); });
}

}  // namespace tileblas::cuda
