// How a tile lies in device memory, and the chunks in which it travels.
#pragma once

#include <algorithm>

#include "runtime/kernel.hpp"

namespace tileblas {

/// What one thread copies at a time: whole columns, and at least one.
inline constexpr Index chunk_bytes = Index{256} << 10;

/// Also the longest column that is staged at once, since it must fit in a buffer of the ring.
inline constexpr Index max_tile_edge = 65536;

/// Visits a matrix's bands of rows from the top. Each is short enough to be staged.
template <class Visit>
void for_each_band(ConstMatrix matrix, Visit visit) {
  for (Index top = 0; top < matrix.rows; top += max_tile_edge)
    visit(Block{top, 0, std::min(max_tile_edge, matrix.rows - top), matrix.cols});
}

/// cuBLAS picks kernels by alignment, so all slots must look alike for results to repeat.
inline constexpr Index slot_alignment = 256;

/// `tile` as a device stores it at `address`: dense, but with aligned columns. cuBLAS loses a fifth
/// of its rate on an odd leading dimension; short columns get less padding, which would dwarf them.
inline Matrix device_layout(ConstMatrix tile, std::byte* address) {
  const Index alignment = tile.column_bytes() < 1024 ? 16 : 128;
  const Index ld = round_up(tile.column_bytes(), alignment) / element_bytes(tile.precision);
  return {address, tile.precision, tile.rows, tile.cols, ld};
}

inline Index device_bytes(ConstMatrix tile) {
  return round_up(device_layout(tile, nullptr).span_bytes(), slot_alignment);
}

inline Matrix as_column(std::span<const Note> notes) {
  static_assert(sizeof(Note) == element_bytes(Precision::s));
  auto* const data = reinterpret_cast<std::byte*>(const_cast<Note*>(notes.data()));
  return {data, Precision::s, std::ssize(notes), 1, std::ssize(notes)};
}

inline Index columns_per_chunk(ConstMatrix tile) {
  return std::max<Index>(1, chunk_bytes / device_layout(tile, nullptr).pitch());
}

inline Index chunk_count(ConstMatrix tile) { return ceil_div(tile.cols, columns_per_chunk(tile)); }

/// The same columns of a tile, whether `tile` views it on the host or on a device.
template <class Byte>
BasicMatrix<Byte> chunks_of(BasicMatrix<Byte> tile, Index first, Index count) {
  const Index width = columns_per_chunk(tile);
  return tile.block(0, first * width, tile.rows,
                    std::min(count * width, tile.cols - first * width));
}

template <class Byte>
BasicMatrix<Byte> chunk_of(BasicMatrix<Byte> tile, Index chunk) {
  return chunks_of(tile, chunk, 1);
}

}  // namespace tileblas
