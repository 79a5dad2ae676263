#pragma once

#include <algorithm>

#include "runtime/program.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas::lapack {

/// A matrix cut into block columns, or into block rows. These strips are LAPACK's tiles.
///
/// An upper triangle in block rows is the mirror image of a lower one in block columns. So an
/// algorithm is written for block columns, and the functions here mirror it.
class Strips {
 public:
  Strips(Matrix matrix, Index width, bool are_rows = false)
      : matrix_(matrix), width_(width), are_rows_(are_rows) {}

  Matrix whole() const { return matrix_; }
  bool are_rows() const { return are_rows_; }
  Index length() const { return are_rows_ ? matrix_.cols : matrix_.rows; }
  Index count() const { return ceil_div(breadth(), width_); }

  /// Stretches along strip j: where it crosses the diagonal, and what lies on either side of that.
  Range diagonal(Index j) const {
    return {j * width_, std::min({(j + 1) * width_, breadth(), length()})};
  }
  Range before(Index j) const { return {0, diagonal(j).first}; }
  Range after(Index j) const { return {diagonal(j).end, length()}; }
  Range all() const { return {0, length()}; }

  /// The stretch of a triangle's strip that is off the diagonal, and that with the diagonal.
  Range beside(Index j, Uplo uplo) const { return lies_after(uplo) ? after(j) : before(j); }
  Range stored(Index j, Uplo uplo) const {
    return lies_after(uplo) ? Range{diagonal(j).first, length()} : Range{0, diagonal(j).end};
  }

  Matrix strip(Index j) const {
    const Index width = std::min(width_, breadth() - j * width_);
    return are_rows_ ? matrix_.block(j * width_, 0, width, length())
                     : matrix_.block(0, j * width_, length(), width);
  }

  Block block_of(ConstMatrix strip, Range range) const {
    return are_rows_ ? Block{0, range.first, strip.rows, range.size()}
                     : Block{range.first, 0, range.size(), strip.cols};
  }

  /// `strip` may be on a device.
  template <class Byte>
  BasicMatrix<Byte> part(BasicMatrix<Byte> strip, Range range) const {
    return strip.block(block_of(strip, range));
  }

  /// Writes only that triangle of strip j.
  Output triangle_of(Index j, Uplo uplo) const {
    const Range range = stored(j, uplo);
    const Index offset = diagonal(j).first - range.first;
    return {.tile = strip(j),
            .part = block_of(strip(j), range),
            .triangle = uplo,
            .diagonal_row = are_rows_ ? -offset : offset};
  }

  Index slot_bytes() const { return count() > 0 ? device_bytes(strip(0)) : 0; }

 private:
  Index breadth() const { return are_rows_ ? matrix_.rows : matrix_.cols; }
  bool lies_after(Uplo uplo) const { return (uplo == Uplo::lower) != are_rows_; }

  Matrix matrix_;
  Index width_;
  bool are_rows_;
};

}  // namespace tileblas::lapack
