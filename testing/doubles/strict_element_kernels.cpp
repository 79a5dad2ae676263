// The module's own kernels, as host loops that run late. Those of LU fail as "luKernel",
// that of TRSM as "trsmKernel", and the others as "elementKernel".
#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/devices/cuda/element_kernels.hpp"
#include "runtime/devices/cuda/lu_kernels.hpp"
#include "runtime/devices/cuda/trsm_kernel.hpp"
#include "runtime/portable/elements.hpp"
#include "testing/doubles/strict_cuda_calls.hpp"

namespace tileblas::cuda {
namespace {

using namespace strict_cuda;

long element_bytes(const Array& x) { return long{x.real_bytes} * x.parts; }

/// Gives a function from a row and a column to the element's first byte.
auto elements(const Array& x, const Object& context) {
  require(x.ld >= x.rows, "a leading dimension is too small");
  const long bytes = ((x.cols - 1) * x.ld + x.rows) * element_bytes(x);
  return [x, data = locate(Kind::device_memory, x.data, bytes, context)](long i, long j) {
    return data + (i + j * x.ld) * element_bytes(x);
  };
}

template <class Work>
cudaError_t queue(cudaStream_t stream, const Array& output, Work work,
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

Array on_host(Array x, const Object& context) {
  if (x.data != nullptr) x.data = elements(x, context)(0, 0);
  return x;
}

template <class T>
void factor(const Array& panel, const Leaf& leaf, int* pivots) {
  const auto rank = [&](long i, long j) {
    double size = 0;
    for (const double part : panel.at<T>(i, j).parts) size += std::abs(part);
    return std::pair(size != 0, std::isnan(size) ? 0 : size);
  };
  const long end = leaf.first + leaf.width;
  for (long k = leaf.first; k < end; ++k) {
    long best = k;
    for (long i = k; i < panel.rows; ++i) best = rank(i, k) > rank(best, k) ? i : best;
    pivots[k] = static_cast<int>(best + 1);
    for (long j = 0; j < panel.cols; ++j) std::swap(panel.at<T>(k, j), panel.at<T>(best, j));
    for (long i = k + 1; i < panel.rows; ++i) {
      T& multiplier = panel.at<T>(i, k);
      if (panel.at<T>(k, k).size() != 0) multiplier = multiplier / panel.at<T>(k, k);
      for (long j = k + 1; j < end; ++j)
        panel.at<T>(i, j) = panel.at<T>(i, j) - multiplier * panel.at<T>(k, j);
    }
  }
  for (long j = end; j < leaf.solved_end; ++j) {
    for (long k = leaf.first; k < end; ++k) {
      for (long i = k + 1; i < end; ++i)
        panel.at<T>(i, j) = panel.at<T>(i, j) - panel.at<T>(i, k) * panel.at<T>(k, j);
    }
  }
}

template <class T>
void substitute(const TriangularSystem& system) {
  const auto coefficient = [&](int i, int k) {
    const T x = system.coefficient<T>(i, k);
    return system.conjugates ? x.conjugate() : x;
  };
  for (long rhs = 0; rhs < system.right_hand_sides; ++rhs) {
    for (int i = 0; i < system.order; ++i) {
      T& x = system.unknown<T>(i, rhs);
      for (int k = 0; k < i; ++k) x = x - coefficient(i, k) * system.unknown<T>(k, rhs);
      if (!system.has_unit_diagonal) x = x / coefficient(i, i);
    }
  }
}

}  // namespace

cudaError_t set_elements(cudaStream_t stream, Array from, Array to, Mask mask) {
  return queue(stream, to, [=](const Object& context) {
    const bool reads = mask.above || mask.diagonal || mask.below;
    const auto source = elements(reads ? from : to, context);
    const auto target = elements(to, context);
    for (long j = 0; j < to.cols; ++j) {
      for (long i = 0; i < to.rows; ++i) {
        const bool is_copied = i < j ? mask.above : i > j ? mask.below : mask.diagonal;
        const bool is_real = i == j && (mask.has_real_diagonal || mask.has_ones);
        const long kept = !is_copied ? 0 : is_real ? to.real_bytes : element_bytes(to);
        std::memmove(target(i, j), source(i, j), kept);
        std::memset(target(i, j) + kept, 0, element_bytes(to) - kept);
        if (i == j && mask.has_ones) set_to_one(target(i, j), to.real_bytes);
      }
    }
  });
}

cudaError_t queue_elements(cudaStream_t stream, const portable::ElementArgs& args) {
  return queue(stream, args.c, [=](const Object& context) {
    portable::ElementArgs here = args;
    for (Array* x : {&here.a, &here.b, &here.c, &here.values}) *x = on_host(*x, context);
    run_elements(portable::HostGrid{}, here);
  });
}

cudaError_t solve_triangle(cudaStream_t stream, const TriangularSystem& system) {
  require(system.order <= largest_triangle, "a triangle is too large");
  require(system.right_hand_sides > 0, "a kernel has no blocks");
  const auto work = [=](const Object& context) {
    TriangularSystem here = system;
    for (Array* x : {&here.a, &here.x}) *x = on_host(*x, context);
    with_element(here.x, [&](auto zero) { substitute<decltype(zero)>(here); });
  };
  return queue(stream, system.x, work, "trsmKernel");
}

cudaError_t factor_leaf(cudaStream_t stream, const Leaf& leaf) {
  require(leaf.width <= leaf_width && leaf.solved_end <= leaf.panel.cols, "a leaf is too wide");
  const auto work = [=](const Object& context) {
    locate(Kind::device_memory, leaf.scratch, leaf_scratch_bytes, context);
    auto* const pivots = reinterpret_cast<int*>(
        locate(Kind::device_memory, leaf.pivots, (leaf.first + leaf.width) * sizeof(int), context));
    with_element(leaf.panel, [&](auto zero) {
      factor<decltype(zero)>(on_host(leaf.panel, context), leaf, pivots);
    });
  };
  return queue(stream, leaf.panel, work, "luKernel");
}

cudaError_t swap_rows(cudaStream_t stream, Array c, const int* pivots, long count, bool in_reverse,
                      void* scratch) {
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
