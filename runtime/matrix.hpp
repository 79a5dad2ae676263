// Column-major matrix views whose element type is a value, so that each algorithm exists once.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace tileblas {

using Index = std::int64_t;

/// Holds a scalar of any precision exactly.
using Scalar = std::complex<double>;

enum class Precision : std::uint8_t { s, d, c, z };
inline constexpr std::array precisions{Precision::s, Precision::d, Precision::c, Precision::z};
inline constexpr int precision_count = precisions.size();

enum class Op : std::uint8_t { none, transpose, adjoint };

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

/// Calls `function` with a zero of the C++ type that `precision` names.
template <class Function>
constexpr decltype(auto) with_element_type(Precision precision, Function&& function) {
  switch (precision) {
    case Precision::s: return function(float{});
    case Precision::d: return function(double{});
    case Precision::c: return function(std::complex<float>{});
    default: return function(std::complex<double>{});
  }
}

template <class T>
inline constexpr Precision precision_of = std::is_same_v<T, float>                 ? Precision::s
                                          : std::is_same_v<T, double>              ? Precision::d
                                          : std::is_same_v<T, std::complex<float>> ? Precision::c
                                                                                   : Precision::z;

constexpr bool is_complex(Precision precision) {
  return precision == Precision::c || precision == Precision::z;
}
constexpr Precision real_part(Precision precision) {
  return precision == Precision::s || precision == Precision::c ? Precision::s : Precision::d;
}
constexpr char letter(Precision precision) { return "sdcz"[static_cast<int>(precision)]; }
constexpr char letter(Op op) { return "NTC"[static_cast<int>(op)]; }

constexpr Index element_bytes(Precision precision) {
  return with_element_type(precision, [](auto zero) { return Index{sizeof zero}; });
}

template <class T>
constexpr T scalar_as(Scalar value) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value.real());
  } else {
    return static_cast<T>(value);
  }
}

/// A place within a matrix.
struct Block {
  Index row = 0;
  Index col = 0;
  Index rows = 0;
  Index cols = 0;
};

template <class Byte>
struct BasicMatrix {
  Byte* data = nullptr;
  Precision precision = Precision::d;
  Index rows = 0;
  Index cols = 0;
  Index ld = 0;

  Index pitch() const { return ld * element_bytes(precision); }
  Index column_bytes() const { return rows * element_bytes(precision); }
  Index value_bytes() const { return cols * column_bytes(); }
  /// From the first element to the end of the last, gaps between columns included.
  Index span_bytes() const { return (cols - 1) * pitch() + column_bytes(); }

  Byte* column(Index j) const { return data + j * pitch(); }

  BasicMatrix block(Index i, Index j, Index height, Index width) const {
    return {column(j) + i * element_bytes(precision), precision, height, width, ld};
  }

  BasicMatrix block(Block place) const {
    return block(place.row, place.col, place.rows, place.cols);
  }

  /// All of the span, as one column.
  BasicMatrix flat() const {
    const Index elements = span_bytes() / element_bytes(precision);
    return {data, precision, elements, 1, elements};
  }

  /// The same shape and layout at another address.
  template <class OtherByte>
  BasicMatrix<OtherByte> at(OtherByte* address) const {
    return {address, precision, rows, cols, ld};
  }

  operator BasicMatrix<const std::byte>() const { return at<const std::byte>(data); }

  friend bool operator==(const BasicMatrix&, const BasicMatrix&) = default;
};

using Matrix = BasicMatrix<std::byte>;
using ConstMatrix = BasicMatrix<const std::byte>;

/// Whether they share a byte. Interleaved blocks of one array do not.
bool overlap(ConstMatrix x, ConstMatrix y);

/// Whether no element of the diagonal is zero, subnormal, Inf or NaN. A device's kernels may
/// treat those otherwise than a CPU library does.
bool has_normal_diagonal(ConstMatrix a);

}  // namespace tileblas
