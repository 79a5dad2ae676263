#pragma once

#include <algorithm>
#include <utility>

#include "runtime/program.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {

struct TileShape {
  Index rows = 0;
  Index cols = 0;
};

/// A matrix as a grid of equal tiles, smaller only along the last row and column.
template <class Byte>
class TiledMatrix {
 public:
  /// The tiles are numbered down the columns, from `first_id`.
  TiledMatrix(BasicMatrix<Byte> matrix, TileShape shape, TileId first_id = 0)
      : matrix_(matrix),
        shape_(shape),
        rows_(ceil_div(matrix.rows, shape.rows)),
        cols_(ceil_div(matrix.cols, shape.cols)),
        first_id_(first_id) {}

  BasicMatrix<Byte> whole() const { return matrix_; }
  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  TileId end_id() const { return first_id_ + rows_ * cols_; }

  /// The stored tile that holds tile (i, j) of op(matrix).
  TileId id(Op op, Index i, Index j) const {
    return first_id_ + (op == Op::none ? i + j * rows_ : j + i * rows_);
  }

  BasicMatrix<Byte> tile(Index i, Index j) const {
    const Index top = i * shape_.rows;
    const Index left = j * shape_.cols;
    return matrix_.block(top, left, std::min(shape_.rows, matrix_.rows - top),
                         std::min(shape_.cols, matrix_.cols - left));
  }

  /// The row and the column of a tile.
  std::pair<Index, Index> place_of(TileId id) const {
    return {(id - first_id_) % rows_, (id - first_id_) / rows_};
  }
  BasicMatrix<Byte> tile(TileId id) const { return tile(place_of(id).first, place_of(id).second); }

  Index slot_bytes() const { return device_bytes(tile(0, 0)); }

 private:
  BasicMatrix<Byte> matrix_;
  TileShape shape_;
  Index rows_;
  Index cols_;
  TileId first_id_;
};

}  // namespace tileblas
