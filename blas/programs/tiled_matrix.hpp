#pragma once

#include <algorithm>
#include <utility>

#include "runtime/program.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {

/// A matrix as a grid of square tiles, smaller only along the last row and column.
template <class Byte>
class TiledMatrix {
 public:
  /// The tiles are numbered down the columns, from `first_id`.
  TiledMatrix(BasicMatrix<Byte> matrix, Index edge, TileId first_id = 0)
      : matrix_(matrix),
        edge_(edge),
        rows_(ceil_div(matrix.rows, edge)),
        cols_(ceil_div(matrix.cols, edge)),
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
    return matrix_.block(i * edge_, j * edge_, std::min(edge_, matrix_.rows - i * edge_),
                         std::min(edge_, matrix_.cols - j * edge_));
  }

  /// The row and the column of a tile.
  std::pair<Index, Index> place_of(TileId id) const {
    return {(id - first_id_) % rows_, (id - first_id_) / rows_};
  }
  BasicMatrix<Byte> tile(TileId id) const { return tile(place_of(id).first, place_of(id).second); }

  Index slot_bytes() const { return device_bytes(tile(0, 0)); }

 private:
  BasicMatrix<Byte> matrix_;
  Index edge_;
  Index rows_;
  Index cols_;
  TileId first_id_;
};

}  // namespace tileblas
