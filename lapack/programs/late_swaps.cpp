#include "lapack/programs/late_swaps.hpp"

#include <memory>
#include <new>
#include <numeric>

#include "frontend/machine/in_parallel.hpp"
#include "lapack/arguments.hpp"
#include "runtime/host_kernels.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas::lapack {
namespace {

/// Applies many swaps to a column as one permutation, which is twice as fast as one by one.
template <class T>
class Permuter {
 public:
  Permuter(Index rows, std::span<const Note> pivots)
      : pivots_(pivots), first_(std::ssize(pivots)), target_(rows), moved_(rows) {
    std::iota(target_.begin(), target_.end(), 0);
  }

  /// Applies the swaps from `first` on, which may not rise from call to call. Meanwhile the next
  /// column comes into the cache.
  void apply(Index first, T* column, const T* next_column) {
    for (; first_ > first; --first_)
      std::swap(target_[first_ - 1], target_[pivots_[first_ - 1] - 1]);
    constexpr Index line = 64 / sizeof(T);
    const Index rows = std::ssize(target_);
    for (Index top = first; top < rows; top += line) {
      __builtin_prefetch(next_column + top, /*rw=*/1, /*locality=*/2);
      for (Index i = top; i < std::min(top + line, rows); ++i) moved_[target_[i]] = column[i];
    }
    std::copy(moved_.begin() + first, moved_.end(), column + first);
  }

 private:
  std::span<const Note> pivots_;
  Index first_;               ///< The earliest swap that `target_` includes.
  std::vector<Note> target_;  ///< Where each row ends up.
  std::vector<T> moved_;
};

/// Columns `last`, `last - stride` and so on, down to the first.
template <class T>
void swap_in_columns(Matrix a, std::span<const Note> pivots, Index width, Index last,
                     Index stride) {
  std::optional<Permuter<T>> permuter;
  try {
    // In a tall matrix most rows stay where they are.
    if (a.rows < 2 * std::ssize(pivots)) permuter.emplace(a.rows, pivots);
  } catch (const std::bad_alloc&) {
    // Swapping one by one needs no memory.
  }
  for (Index j = last; j >= 0; j -= stride) {
    const Index first = (j / width + 1) * width;
    if (permuter) {
      permuter->apply(first, &element<T>(a, 0, j),
                      &element<T>(a, 0, std::max<Index>(j - stride, 0)));
    } else {
      swap_rows(a.block(0, j, a.rows, 1), pivots, /*in_reverse=*/false, first);
    }
  }
}

}  // namespace

void apply_late_swaps(Matrix a, std::span<const Note> pivots, Index width) noexcept {
  const Index columns = (ceil_div(std::ssize(pivots), width) - 1) * width;
  constexpr Index shares = 96;
  with_element_type(a.precision, [&]<class T>(T /*zero*/) {
    in_parallel(shares, columns / shares * a.column_bytes(), [&](Index share) {
      swap_in_columns<T>(a, pivots, width, columns - 1 - share, shares);
    });
  });
}

}  // namespace tileblas::lapack
