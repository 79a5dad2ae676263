// The module's own kernels, as host loops that run late. `divide_rows` fails as "dividingKernel",
// and the others as "elementKernel".
#include <algorithm>
#include <cstring>
#include <span>

#include "runtime/devices/cuda/element_kernels.hpp"
#include "testing/doubles/strict_cuda_calls.hpp"

namespace tileblas::cuda {
namespace {

using namespace strict_cuda;

long element_bytes(const DeviceMatrix& x) { return long{x.real_bytes} * x.reals; }

/// Gives a function from a row and a column to the element's first byte.
auto elements(const DeviceMatrix& x, const Object& context) {
  require(x.ld >= x.rows, "a leading dimension is too small");
  const long bytes = ((x.cols - 1) * x.ld + x.rows) * element_bytes(x);
  return [x, data = locate(Kind::device_memory, x.data, bytes, context)](long i, long j) {
    return data + (i + j * x.ld) * element_bytes(x);
  };
}

template <class Work>
cudaError_t queue(cudaStream_t stream, const DeviceMatrix& output, Work work,
                  const char* name = "elementKernel") {
  require(output.cols > 0, "a kernel has no blocks");
  return runtime_call(name, [&] {
    state().use(stream, Kind::stream).pending.emplace_back([work, &context = state().current()] {
      work(context);
    });
  });
}

void set_to_one(std::byte* real, int bytes) {
  constexpr float single = 1;
  constexpr double wide = 1;
  std::memcpy(real, bytes == sizeof single ? static_cast<const void*>(&single) : &wide, bytes);
}

template <class Real>
void divide(const DeviceMatrix& c, const void* address, Real share, const Object& context) {
  const auto* const divisors = reinterpret_cast<const Real*>(
      locate(Kind::device_memory, address, c.rows * sizeof(Real), context));
  const auto x = elements(c, context);
  for (long j = 0; j < c.cols; ++j) {
    for (long i = 0; i < c.rows; ++i) {
      for (Real& part : std::span(reinterpret_cast<Real*>(x(i, j)), c.reals))
        part = divisors[i] > share * divisors[0] ? part / divisors[i] : 0;
    }
  }
}

}  // namespace

cudaError_t set_elements(cudaStream_t stream, DeviceMatrix from, DeviceMatrix to,
                         Selection selection) {
  return queue(stream, to, [=](const Object& context) {
    const bool reads = selection.above || selection.diagonal || selection.below;
    const auto source = elements(reads ? from : to, context);
    const auto target = elements(to, context);
    for (long j = 0; j < to.cols; ++j) {
      for (long i = 0; i < to.rows; ++i) {
        const bool is_copied = i < j   ? selection.above
                               : i > j ? selection.below
                                       : selection.diagonal;
        const bool is_real = i == j && (selection.has_real_diagonal || selection.has_ones);
        const long kept = !is_copied ? 0 : is_real ? to.real_bytes : element_bytes(to);
        std::memmove(target(i, j), source(i, j), kept);
        std::memset(target(i, j) + kept, 0, element_bytes(to) - kept);
        if (i == j && selection.has_ones) set_to_one(target(i, j), to.real_bytes);
      }
    }
  });
}

cudaError_t divide_rows(cudaStream_t stream, DeviceMatrix c, const void* divisors, double share) {
  const auto work = [=](const Object& context) {
    c.real_bytes == sizeof(float) ? divide(c, divisors, static_cast<float>(share), context)
                                  : divide(c, divisors, share, context);
  };
  return queue(stream, c, work, "dividingKernel");
}

cudaError_t swap_rows(cudaStream_t stream, DeviceMatrix c, const int* pivots, long count,
                      bool in_reverse, void* scratch) {
  require(count <= c.rows, "there are more swaps than rows");
  return queue(stream, c, [=](const Object& context) {
    if (count == 0) return;
    locate(Kind::device_memory, scratch, swap_scratch_bytes, context);
    const auto* const others = reinterpret_cast<const int*>(
        locate(Kind::device_memory, pivots, count * sizeof(int), context));
    const auto x = elements(c, context);
    for (long turn = 0; turn < count; ++turn) {
      const long i = in_reverse ? count - 1 - turn : turn;
      const long other = long{others[i]} - 1;
      if (other < 0 || other >= c.rows || other == i) continue;
      for (long j = 0; j < c.cols; ++j)
        std::swap_ranges(x(i, j), x(i, j) + element_bytes(c), x(other, j));
    }
  });
}

}  // namespace tileblas::cuda
