// Proves that every element of a product will be accurate, or refuses the product.
// docs/accuracy.md derives the test.
#pragma once

#include "runtime/emulation/arithmetic/args.hpp"

namespace tileblas::emulation {

inline constexpr int columns_per_check = 16;

struct PresumeAccepted {
  Verdict* verdict;

  TILEBLAS_PORTABLE void operator()(Int64 /*x*/, Int64 /*y*/) const {
    *verdict = Verdict::accepted;
  }
};

/// Writes the verdict into host memory. A copy would queue behind the downloads, and stall the
/// lane.
struct TellHost {
  const Verdict* verdict;
  Verdict* on_host;

  TILEBLAS_PORTABLE void operator()(Int64 /*x*/, Int64 /*y*/) const { *on_host = *verdict; }
};

/// A quick check has no product of the magnitudes, and so can prove less.
template <class S, bool is_quick>
struct Check {
  Args args;
  int root_of_depth;  ///< Rounded down.

  TILEBLAS_PORTABLE void operator()(Int64 i, Int64 y) const {
    const Line row = args.a.line(i);
    const Int64 end = least(args.b.lines, (y + 1) * columns_per_check);
    for (Int64 j = y * columns_per_check; j < end; ++j) {
      if (!is_accurate(row, args.b.line(j), i, j))
        *args.verdict = is_quick ? Verdict::undecided : Verdict::refused;
    }
  }

  TILEBLAS_PORTABLE bool is_accurate(const Line& row, const Line& col, Int64 i, Int64 j) const {
    // Native arithmetic spreads Inf and NaN as the program expects.
    if (row.top == Line::not_finite || col.top == Line::not_finite) return false;
    // Native arithmetic also errs less on a sum of few terms, and not at all on the identity.
    const Uint64 tolerance = least(root_of_depth, least(row.nonzeros, col.nonzeros));

    // An imaginary part may be far smaller than the real one and still matter, so each is judged.
    for (int part = 0; part < S::parts; ++part) {
      Uint64 error = 0;
      Uint64 magnitude = 0;
      for (int p = 0; p < S::parts; ++p) {
        const int q = p ^ part;
        error += Uint64{row.norms[p]} * col.slacks[q] + Uint64{col.norms[q]} * row.slacks[p];
        magnitude += is_quick ? least_product(row, p, col, q) : product(i, p, j, q);
      }
      if (error * (is_quick ? args.a.depth : 1) > tolerance * magnitude) return false;
    }
    return true;
  }

  // Two lower bounds on the sum of products of magnitudes, of part p of a row and q of a column.

  TILEBLAS_PORTABLE Uint64 product(Int64 i, int p, Int64 j, int q) const {
    const Int64 m = args.a.packing.lines;
    return args.products[p * m + i + (q * args.b.packing.lines + j) * S::parts * m];
  }

  /// The mean of products is at least the product of the means, less that of the deviations. The
  /// bound is returned multiplied by the depth, to avoid a slow division.
  TILEBLAS_PORTABLE Uint64 least_product(const Line& row, int p, const Line& col, int q) const {
    const Uint64 norms = Uint64{row.least_norms[p]} * col.least_norms[q];
    const Uint64 spreads = Uint64{row.spreads[p]} * col.spreads[q];
    return norms - least(norms, spreads);
  }
};

template <class S, bool is_quick, class Grid>
void check(const Grid& grid, const Args& args) {
  const auto root = static_cast<int>(floor_root(args.a.depth));
  grid(1, 1, PresumeAccepted{args.verdict});
  grid(args.a.lines, (args.b.lines + columns_per_check - 1) / columns_per_check,
       Check<S, is_quick>{args, root});
  grid(1, 1, TellHost{args.verdict, args.verdict_on_host});
}

}  // namespace tileblas::emulation
