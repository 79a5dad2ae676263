#include "runtime/devices/cuda/grid.hpp"
#include "runtime/devices/cuda/trsm_kernel.hpp"

namespace tileblas::cuda {
namespace {

/// A team of eight threads solves one right-hand side, eight unknowns at a time. Member m holds
/// unknowns m, m + 8, m + 16 and so on, in its registers.
constexpr int team = 8;
constexpr int threads = largest_triangle;
constexpr int teams_per_warp = warp / team;

template <class T>
__device__ T from_thread(T value, int thread) {
  for (auto& part : value.parts) part = __shfl_sync(whole_warp, part, thread);
  return value;
}

/// Solves an 8 x 8 triangle. Every member repeats that, which is faster than waiting for another.
template <class T, class Columns, class Divide>
__device__ void solve_together(T (&solved)[team], const Columns& columns, Divide divide) {
#pragma unroll
  for (int i = 0; i < team; ++i) {
#pragma unroll
    for (int k = 0; k < i; ++k) solved[i] = solved[i] - columns[k][i] * solved[k];
    solved[i] = divide(solved[i], i);
  }
}

/// A block has a thread for each row of the triangle, which it reads `team` columns at a time. Rows
/// beyond the order hold anything, and reach no result.
template <class T>
__global__ __launch_bounds__(threads) void substitute(TriangularSystem system) {
  constexpr int held = threads / team;
  const int thread = threadIdx.x;
  const auto conjugated = [&](T value) { return system.conjugates ? value.conjugate() : value; };

  __shared__ T columns[team][threads];  // From the first unknown that is not yet solved.
  T next_columns[team]{};
  const auto read_ahead = [&](int first) {
    const int row = first + thread;
    if (row >= system.order) return;
#pragma unroll
    for (int k = 0; k < team; ++k)
      next_columns[k] = system.coefficient<T>(row, min(first + k, row));
  };
  read_ahead(0);

  // The teams of a warp are interleaved, so that neighbouring threads read the same coefficient.
  const int member = thread % warp / teams_per_warp;
  const int team_in_warp = thread % teams_per_warp;
  const Int64 rhs = (Int64{blockIdx.x} * threads + thread) / warp * teams_per_warp + team_in_warp;
  const int unknowns = rhs < system.right_hand_sides ? system.order : 0;
  T x[held];
#pragma unroll
  for (int i = 0; i < held; ++i)
    x[i] = i * team + member < unknowns ? system.unknown<T>(i * team + member, rhs) : T{};

  __shared__ T reciprocals[threads];
  reciprocals[thread] =
      thread < system.order ? T{{1}} / conjugated(system.coefficient<T>(thread, thread)) : T{};

  for (int first = 0; first < system.order; first += team) {
    __syncthreads();
#pragma unroll
    for (int k = 0; k < team; ++k) columns[k][thread] = conjugated(next_columns[k]);
    __syncthreads();
    read_ahead(first + team);

    T solved[team];
    const auto solve = [&](auto divide) {
#pragma unroll
      for (int k = 0; k < team; ++k)
        solved[k] = from_thread(x[0], k * teams_per_warp + team_in_warp);
      solve_together(solved, columns, divide);
    };
    if (system.has_unit_diagonal) {
      solve([](T sum, int /*i*/) { return sum; });
    } else {
      // Dividing is slow. A product with the reciprocal, corrected by its residual, is as good
      // unless something overflows, and then the last unknown shows it.
      solve([&](T sum, int i) {
        const T quotient = sum * reciprocals[first + i];
        return quotient + (sum - quotient * columns[i][i]) * reciprocals[first + i];
      });
      if (__any_sync(whole_warp, !solved[team - 1].is_finite()))
        solve([&](T sum, int i) { return sum / columns[i][i]; });
    }
    if (first + member < unknowns) {
      T own = solved[0];
#pragma unroll
      for (int k = 1; k < team; ++k) own = member == k ? solved[k] : own;
      system.unknown<T>(first + member, rhs) = own;
    }

    // The others move up by one as they are updated, since registers cannot be indexed.
#pragma unroll
    for (int i = 1; i < held; ++i) {
      // Testing only now and then lets the updates between the tests overlap.
      if (i % 4 == 1 && first + i * team >= system.order) break;
      // Summing the terms first rounds less, where they are small beside the unknown.
      T sum = columns[0][i * team + member] * solved[0];
#pragma unroll
      for (int k = 1; k < team; ++k) sum = sum + columns[k][i * team + member] * solved[k];
      x[i - 1] = x[i] - sum;
    }
  }
}

}  // namespace

cudaError_t solve_triangle(cudaStream_t stream, const TriangularSystem& system) {
  return launch_for(system.x, [&](auto zero) {
    const Int64 blocks = (system.right_hand_sides * team + threads - 1) / threads;
    substitute<decltype(zero)><<<static_cast<unsigned>(blocks), threads, 0, stream>>>(system);
  });
}

}  // namespace tileblas::cuda
