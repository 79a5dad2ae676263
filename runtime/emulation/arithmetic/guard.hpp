// Proves that every element of a product will be accurate, or refuses the product.
// docs/accuracy.md derives the test.
#pragma once

#include "runtime/emulation/arithmetic/job.hpp"

namespace tileblas::emulation {

inline constexpr int columns_per_check = 8;

struct PresumeAccepted {
  Verdict* verdict;

  TILEBLAS_PORTABLE void operator()(Int64 /*x*/, Int64 /*y*/) const {
    *verdict = Verdict::accepted;
  }
};

template <class S>
struct Check {
  Job job;
  int root_of_depth;  ///< Rounded down.

  TILEBLAS_PORTABLE void operator()(Int64 i, Int64 y) const {
    const Line row = job.a.line(i);
    const Int64 end = least(job.b.lines, (y + 1) * columns_per_check);
    for (Int64 j = y * columns_per_check; j < end; ++j) {
      if (!is_accurate(row, job.b.line(j), i, j)) *job.verdict = Verdict::refused;
    }
  }

  TILEBLAS_PORTABLE bool is_accurate(const Line& row, const Line& col, Int64 i, Int64 j) const {
    // Native arithmetic spreads Inf and NaN as the program expects.
    if (row.top == Line::not_finite || col.top == Line::not_finite) return false;
    // Native arithmetic also errs less on a sum of few terms, and not at all on the identity.
    const Uint64 tolerance = least(root_of_depth, least(row.nonzeros, col.nonzeros));
    const Int64 m = job.a.packing.lines;
    const Int64 n = job.b.packing.lines;

    // An imaginary part may be far smaller than the real one and still matter, so each is judged.
    for (int part = 0; part < S::parts; ++part) {
      Uint64 error = 0;
      Uint64 magnitude = 0;
      for (int p = 0; p < S::parts; ++p) {
        const int q = p ^ part;
        error += Uint64{row.norms[p]} * col.slacks[q] + Uint64{col.norms[q]} * row.slacks[p];
        magnitude += job.products[p * m + i + (q * n + j) * S::parts * m];
      }
      if (error > tolerance * magnitude) return false;
    }
    return true;
  }
};

template <class S, class Grid>
void check(const Grid& grid, const Job& job) {
  int root = 1;
  while (Int64{root + 1} * (root + 1) <= job.a.depth) ++root;
  grid(1, 1, PresumeAccepted{job.verdict});
  grid(job.a.lines, (job.b.lines + columns_per_check - 1) / columns_per_check, Check<S>{job, root});
}

}  // namespace tileblas::emulation
