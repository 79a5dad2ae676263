// Our own kernels, which move, set or scale elements. nvcc compiles this, so it keeps to plain
// types.
#pragma once

#include <cuda_runtime_api.h>

namespace tileblas::cuda {

/// A matrix in device memory, of elements that are one or two reals.
struct DeviceMatrix {
  void* data;
  long rows;
  long cols;
  long ld;
  int real_bytes;
  int reals;
};

/// Which elements are copied. The others become 0, or on the diagonal, 1 if that is asked for.
struct Selection {
  bool above;
  bool diagonal;
  bool below;
  bool has_ones;
  bool has_real_diagonal;
};

cudaError_t set_elements(cudaStream_t stream, DeviceMatrix from, DeviceMatrix to,
                         Selection selection);

/// Divides row i by real number i of `divisors`, or clears it if that is at most `share` of the
/// first.
cudaError_t divide_rows(cudaStream_t stream, DeviceMatrix c, const void* divisors, double share);

/// Swaps are composed this many at a time, so that each element then moves only once.
inline constexpr int swaps_per_batch = 1024;
inline constexpr long swap_scratch_bytes = 4L * swaps_per_batch * long{sizeof(int)};

cudaError_t swap_rows(cudaStream_t stream, DeviceMatrix c, const int* pivots, long count,
                      bool in_reverse, void* scratch);

}  // namespace tileblas::cuda
