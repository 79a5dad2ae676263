#include "runtime/staging/host_copy.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace tileblas {
namespace {

constexpr Index line_bytes = 64;

/// The processor's own prefetch stops at the end of each page, and cannot guess the next column.
/// Asking for the source a page ahead makes a call that waits for its uploads a quarter faster.
constexpr Index prefetch_lead = 4096;

/// Adds as integers, since a pointer may not be moved past the end of its array.
const void* beyond(const std::byte* address, Index bytes) {
  return reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) + bytes);
}

/// `copy_line` gets whole cache lines of the target.
template <void (*copy_line)(const std::byte* from, std::byte* to)>
void copy_by_line(ConstMatrix from, Matrix to) {
  const Index bytes = from.column_bytes();
  const Index lead_in_column = prefetch_lead % bytes;
  const Index lead = prefetch_lead / bytes * from.pitch() + lead_in_column;
  const Index gap = from.pitch() - bytes;
  for (Index j = 0; j < from.cols; ++j) {
    const std::byte* const source = from.column(j);
    std::byte* const target = to.column(j);
    const Index head =
        std::min(bytes, static_cast<Index>(-reinterpret_cast<std::uintptr_t>(target) % line_bytes));
    const Index tail = bytes - (bytes - head) % line_bytes;
    std::memcpy(target, source, head);
    for (Index at = head; at < tail; at += line_bytes) {
      __builtin_prefetch(beyond(source + at, lead + (at + lead_in_column < bytes ? 0 : gap)),
                         /*rw=*/0, /*locality=*/2);
      copy_line(source + at, target + at);
    }
    std::memcpy(target + tail, source + tail, bytes - tail);
  }
}

void store_line(const std::byte* from, std::byte* to) {
  __builtin_prefetch(beyond(to, prefetch_lead / 2), /*rw=*/1);
  std::memcpy(to, from, line_bytes);
}

void copy_through_cache(ConstMatrix from, Matrix to) { copy_by_line<store_line>(from, to); }

#if defined(__x86_64__)

void stream_line_sse2(const std::byte* from, std::byte* to) {
  for (Index at = 0; at < line_bytes; at += Index{sizeof(__m128i)}) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
  }
}

[[gnu::target("avx512f")]] void stream_line_avx512(const std::byte* from, std::byte* to) {
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), _mm512_loadu_si512(from));
}

/// Storing a whole cache line at once is a fifth faster than four SSE2 stores.
[[gnu::target("avx512f"), gnu::flatten]] void stream_avx512(ConstMatrix from, Matrix to) {
  copy_by_line<stream_line_avx512>(from, to);
}

void copy_bypassing_cache(ConstMatrix from, Matrix to) {
  __builtin_cpu_supports("avx512f") != 0 ? stream_avx512(from, to)
                                         : copy_by_line<stream_line_sse2>(from, to);
  _mm_sfence();
}

#else

void copy_bypassing_cache(ConstMatrix from, Matrix to) { copy_through_cache(from, to); }

#endif

template <class Real>
void accumulate(const Real* x, Real* y, Index reals, Scalar beta) {
  const auto re = static_cast<Real>(beta.real());
  const auto im = static_cast<Real>(beta.imag());
  // Apart from being faster, a real beta does not turn an infinity in y into a NaN.
  if (im == 0) {
    for (Index i = 0; i < reals; ++i) y[i] = x[i] + re * y[i];
    return;
  }
  for (Index i = 0; i < reals; i += 2) {
    const Real y_re = y[i];
    const Real y_im = y[i + 1];
    y[i] = x[i] + (re * y_re - im * y_im);
    y[i + 1] = x[i + 1] + (re * y_im + im * y_re);
  }
}

void combine(ConstMatrix staged, Scalar beta, Matrix to) {
  if (beta == 0.0) return copy_bypassing_cache(staged, to);
  with_element_type(to.precision, [&](auto zero) {
    using Real = decltype(std::real(zero));
    for (Index j = 0; j < to.cols; ++j) {
      accumulate(reinterpret_cast<const Real*>(staged.column(j)),
                 reinterpret_cast<Real*>(to.column(j)), to.column_bytes() / Index{sizeof(Real)},
                 beta);
    }
  });
}

void clear_imaginary_part(Matrix element) {
  const Index half = element.column_bytes() / 2;
  std::memset(element.data + half, 0, half);
}

}  // namespace

void pack(ConstMatrix from, Matrix staged, Stores stores) {
  stores == Stores::bypassing_cache ? copy_bypassing_cache(from, staged)
                                    : copy_through_cache(from, staged);
}

void unpack(ConstMatrix staged, const Output& output, Index first_column) {
  const Matrix to = output.written().block(0, first_column, staged.rows, staged.cols);
  if (!output.triangle) return combine(staged, output.beta, to);

  const bool is_upper = output.triangle == Uplo::upper;
  const Index skipped = output.diag == Diag::unit ? 1 : 0;
  for (Index j = 0; j < to.cols; ++j) {
    const Index diagonal = output.diagonal_row + first_column + j;
    const Index top = is_upper ? 0 : std::max<Index>(diagonal + skipped, 0);
    const Index end = is_upper ? std::min(diagonal + 1 - skipped, to.rows) : to.rows;
    if (top >= end) continue;
    combine(staged.block(top, j, end - top, 1), output.beta, to.block(top, j, end - top, 1));
    if (output.has_real_diagonal && diagonal >= top && diagonal < end) {
      clear_imaginary_part(to.block(diagonal, j, 1, 1));
    }
  }
}

void pack_with_zeros(ConstMatrix from, const Output& to) {
  if (!to.triangle) return copy_through_cache(from, to.tile);
  for (Index j = 0; j < from.cols; ++j) std::memset(to.tile.column(j), 0, from.column_bytes());
  unpack(from, to, 0);
}

// The high words of magnitudes are ordered as integers are, and any processor compares several of
// those at once.
int greatest_exponent(ConstMatrix x) {
  return with_element_type(x.precision, [&](auto zero) {
    using Real = decltype(std::real(zero));
    using Bits = std::conditional_t<sizeof(Real) == 8, std::uint64_t, std::uint32_t>;
    constexpr int low_bits = 8 * sizeof(Real) - 32;
    std::int32_t greatest = 0;
    Bits any = 0;
    for (Index j = 0; j < x.cols; ++j) {
      const auto* const reals = reinterpret_cast<const Real*>(x.column(j));
      for (Index i = 0, end = x.column_bytes() / Index{sizeof(Real)}; i < end; ++i) {
        const auto bits = std::bit_cast<Bits>(reals[i]);
        greatest = std::max(greatest, static_cast<std::int32_t>(bits >> low_bits) & 0x7fffffff);
        any |= bits;
      }
    }
    if (any << 1 == 0) return exponent_of_zero;
    const auto largest = std::bit_cast<Real>(static_cast<Bits>(greatest) << low_bits);
    return std::isfinite(largest) ? std::ilogb(std::max(largest, std::numeric_limits<Real>::min()))
                                  : exponent_of_infinity;
  });
}

}  // namespace tileblas
