// The least workspaces that the reference LAPACK accepts, where they are more than a line.
#pragma once

#include <bit>

#include "lapack/whole/call.hpp"

namespace tileblas::lapack::whole::least_workspace {

struct Sizes {
  Index work;
  Index reals;
  Index integers;
};

inline Sizes of_syevd(const Call& call) {
  const Index n = call.a.rows;
  const bool is_real = !is_complex(call.a.precision);
  if (n <= 1) return {1, 1, 1};
  if (call.vectors.rows == 0) return {is_real ? 2 * n + 1 : n + 1, n, 1};
  const Index merging = 1 + 5 * n + 2 * n * n;
  return {is_real ? n + merging : 2 * n + n * n, merging, 3 + 5 * n};
}

/// A's longer and shorter sides.
struct Sides {
  explicit Sides(const Call& call)
      : m(std::max(call.a.rows, call.a.cols)), n(std::min(call.a.rows, call.a.cols)) {}

  /// Beyond some ratio of the sides, LAPACK begins with a QR factorisation.
  bool is_long(Index numerator, Index denominator) const {
    return m >= n * numerator / denominator;
  }

  Index m;
  Index n;
};

inline Index of_gesdd(const Call& call, char job) {
  const Sides sides(call);
  const auto [m, n] = sides;
  if (n == 0) return 1;
  const bool is_real = !is_complex(call.a.precision);
  const Index square = job == 'N' ? 0 : n * n;
  const Index overwriting = job == 'O' ? n * n : 0;
  const Index bidiagonal = !is_real ? 0 : job == 'N' ? 7 * n : 3 * n * n + 4 * n;
  const Index direct =
      is_real ? 3 * n + std::max(m, overwriting + bidiagonal) : 2 * n + m + overwriting;
  if (is_real ? !sides.is_long(11, 6) : !sides.is_long(17, 9)) return direct;
  if (is_real && job == 'N') return bidiagonal + n;
  const Index by_qr = square + overwriting + std::max(3 * n + bidiagonal, job == 'A' ? n + m : 0);
  // MKL reduces far wider real matrices directly, and its query then asks for no more than that.
  return is_real && call.a.rows < call.a.cols ? std::min(direct, by_qr) : by_qr;
}

inline Index of_gesvd(const Call& call) {
  const Sides sides(call);
  const auto [m, n] = sides;
  if (n == 0) return 1;
  const Matrix& long_vectors = call.a.rows >= call.a.cols ? call.vectors : call.right_vectors;
  const Index rows = long_vectors.rows == 0 && sides.is_long(8, 5) ? n : m;
  return is_complex(call.a.precision) ? 2 * n + rows : std::max(3 * n + rows, 5 * n);
}

/// The levels of GELSD's divide and conquer, whose leaves have up to 25 columns.
inline constexpr Index leaf = 25;
inline Index levels(Index n) {
  return std::max(static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(n / (leaf + 1)))),
                  Index{2 * n > leaf + 1});
}

inline Sizes of_gelsd(const Call& call) {
  const Sides sides(call);
  const auto [m, n] = sides;
  if (n == 0) return {1, 1, 1};
  const Index count = call.b.cols;
  const bool is_wide_and_complex = call.a.rows < call.a.cols && is_complex(call.a.precision);
  const Index rows = sides.is_long(8, 5) && !is_wide_and_complex ? n : m;
  const Index tree = 9 * n + 2 * n * leaf + 8 * n * levels(n) + (leaf + 1) * (leaf + 1);
  const Index work = is_complex(call.a.precision) ? 2 * n + std::max(rows, n * count)
                                                  : 3 * n + std::max(rows, tree + n * count);
  return {work, tree + (n + 3 * leaf) * count + m * (2 + count), n * (3 * levels(n) + 11)};
}

}  // namespace tileblas::lapack::whole::least_workspace
