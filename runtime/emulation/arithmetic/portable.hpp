// What differs between a CPU and a GPU. The rest of this folder is the same code on both.
//
// nvcc compiles this folder, so it keeps to C++17 and to a few small standard headers.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define TILEBLAS_PORTABLE __host__ __device__ __forceinline__
#else
#define TILEBLAS_PORTABLE inline
#endif

// A GPU keeps an array in registers only if the loops over it are unrolled.
#ifdef __CUDA_ARCH__
#define TILEBLAS_UNROLL _Pragma("unroll")
#else
#define TILEBLAS_UNROLL
#endif

namespace tileblas::emulation {

using Int64 = long long;  // The type that CUDA's atomic functions take, as is the next.
using Uint64 = unsigned long long;
__extension__ using Uint128 = unsigned __int128;

template <class T>
TILEBLAS_PORTABLE constexpr T least(T a, T b) {
  return b < a ? b : a;
}
template <class T>
TILEBLAS_PORTABLE constexpr T greatest(T a, T b) {
  return a < b ? b : a;
}

template <class To, class From>
TILEBLAS_PORTABLE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

// A CPU runs the items of a stage one by one, so only a GPU needs these updates to be atomic. They
// are on integers, so their order does not change the result.
#ifdef __CUDA_ARCH__
TILEBLAS_PORTABLE void add_to(Uint64& total, Uint64 part) { atomicAdd(&total, part); }
TILEBLAS_PORTABLE void add_to(int& total, int part) { atomicAdd(&total, part); }
TILEBLAS_PORTABLE void raise_to(int& most, int value) { atomicMax(&most, value); }
TILEBLAS_PORTABLE void lower_to(int& fewest, int value) { atomicMin(&fewest, value); }
TILEBLAS_PORTABLE int bit_width(Uint64 x) { return 64 - __clzll(static_cast<Int64>(x)); }
TILEBLAS_PORTABLE float multiply_add(float a, float b, float c) { return __fmaf_rn(a, b, c); }
TILEBLAS_PORTABLE double multiply_add(double a, double b, double c) { return __fma_rn(a, b, c); }
#else
TILEBLAS_PORTABLE void add_to(Uint64& total, Uint64 part) { total += part; }
TILEBLAS_PORTABLE void add_to(int& total, int part) { total += part; }
TILEBLAS_PORTABLE void raise_to(int& most, int value) { most = greatest(most, value); }
TILEBLAS_PORTABLE void lower_to(int& fewest, int value) { fewest = least(fewest, value); }
TILEBLAS_PORTABLE int bit_width(Uint64 x) { return x == 0 ? 0 : 64 - __builtin_clzll(x); }
TILEBLAS_PORTABLE float multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
TILEBLAS_PORTABLE double multiply_add(double a, double b, double c) {
  return __builtin_fma(a, b, c);
}
#endif

TILEBLAS_PORTABLE int bit_width(Uint128 x) {
  const auto high = static_cast<Uint64>(x >> 64);
  return high != 0 ? 64 + bit_width(high) : bit_width(static_cast<Uint64>(x));
}

/// The square root, rounded down, of a number below 2^126.
TILEBLAS_PORTABLE Uint64 floor_root(Uint128 x) {
  Uint64 root = 0;
  for (Uint64 bit = Uint64{1} << bit_width(x) / 2; bit != 0; bit >>= 1) {
    if (Uint128{root | bit} * (root | bit) <= x) root |= bit;
  }
  return root;
}

}  // namespace tileblas::emulation
