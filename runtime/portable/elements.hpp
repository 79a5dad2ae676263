#pragma once

#include "runtime/portable/ldl_elements.hpp"

namespace tileblas::portable {

/// Uniform in (-1, 1).
template <class T>
TILEBLAS_PORTABLE T random_element(Uint64 seed, Int64 place) {
  const Uint64 bits = random_bits(seed, place);
  T x;
  for (int part = 0; part < T::part_count; ++part)
    x.parts[part] = static_cast<float>(static_cast<int>(bits >> 32 * part) >> 8 | 1) * 0x1p-23F;
  return x;
}

template <class T>
struct Mirror : ElementArgs {
  TILEBLAS_PORTABLE void operator()(Int64 i, Int64 j) const {
    if (i == j && conjugates) c.at<T>(i, j) = {{c.at<T>(i, j).parts[0]}};
    if (is_upper ? i > j : i < j)
      c.at<T>(i, j) = conjugates ? c.at<T>(j, i).conjugate() : c.at<T>(j, i);
  }
};

template <class T>
struct ScaleRows : ElementArgs {
  TILEBLAS_PORTABLE void operator()(Int64 i, Int64 j) const {
    T& x = c.at<T>(i, j);
    x = values.parts == 1 ? x * values.at<typename T::Real>(i)
                          : x * (conjugates ? values.at<T>(i).conjugate() : values.at<T>(i));
  }
};

template <class T>
struct Randomise : ElementArgs {
  TILEBLAS_PORTABLE void operator()(Int64 i, Int64 j) const {
    c.at<T>(i, j) = random_element<T>(1, i + j * c.rows);
  }
};

template <class T>
struct AddNoise : ElementArgs {
  using Real = typename T::Real;
  static constexpr Real last_place = sizeof(Real) == 8 ? 0x1p-52 : 0x1p-23;

  TILEBLAS_PORTABLE void operator()(Int64 i, Int64 j) const {
    const Column& column = values.at<Column>(j);
    const Int64 low = least(i, j), high = greatest(i, j);
    T x = c.at<T>(i, j) * static_cast<Real>(column.factor);
    const bool is_reached =
        high <= values.at<Column>(low).reach || (!is_upper && column.first < column.last);
    if ((i > j || is_upper) && high > low + 1 && is_reached) {
      const T noise = random_element<T>(2, i + j * c.rows);
      for (int part = 0; part < T::part_count; ++part)
        x.parts[part] += noise.parts[part] * last_place * x.parts[part];
      // This goes to the real part alone, so that real data in a complex matrix stay real.
      if (column.least_noise > 0 && values.at<Column>(i).least_noise > 0)
        x.parts[0] += noise.parts[0] * static_cast<Real>(column.least_noise);
    }
    c.at<T>(i, j) = x;
  }
};

template <class T>
struct StartColumn : ElementArgs {
  TILEBLAS_PORTABLE void operator()(Int64 j, Int64 /*y*/) const {
    Column column{0, {}, static_cast<int>(a.rows), -1, 0, 1, 0};
    for (int part = 0; part < T::part_count && j < a.rows; ++part)
      column.diagonal[part] = a.at<T>(j, j).parts[part];
    c.at<Column>(j) = column;
  }
};

/// A warp's worth of items share a stretch of a column.
template <class T>
struct MeasureColumn : ElementArgs {
  static constexpr int lanes = 32;
  static constexpr int stretch = 2048;

  TILEBLAS_PORTABLE void operator()(Int64 x, Int64 y) const {
    const Int64 j = x / lanes, end = least(a.rows, (y + 1) * stretch);
    typename T::Bits most = 0;
    Int64 first = a.rows, last = -1;
    for (Int64 i = y * stretch + x % lanes; i < end; i += lanes) {
      const T value = b.data != nullptr ? a.at<T>(i, j) - b.at<T>(i, j) : a.at<T>(i, j);
      most = greatest(most, value.size_bits());
      if (value.size_bits() != 0 && i != j) first = least(first, i), last = i;
    }
    Column& column = c.at<Column>(j);
    raise_size(column.size, same_bits<typename T::Real>(most));
    if (first < column.first) lower_to(column.first, static_cast<int>(first));
    if (last > column.last) raise_to(column.last, static_cast<int>(last));
  }
};

struct StartRow : ElementArgs {
  TILEBLAS_PORTABLE void operator()(Int64 i, Int64 /*y*/) const { c.at<double>(i) = 0; }
};

template <class T>
struct MeasureRow : ElementArgs {
  static constexpr int stretch = 128;

  TILEBLAS_PORTABLE void operator()(Int64 i, Int64 y) const {
    double most = 0;
    for (Int64 j = y * stretch; j < least(a.cols, (y + 1) * stretch); ++j) {
      const double size = a.at<T>(i, j).size(), of_column = values.at<Column>(j).size;
      if (size > most * of_column) most = size / of_column;
    }
    raise_size(c.at<double>(i), most);
  }
};

/// op(a), of which only the triangle may be read.
template <class T>
struct OnTriangle : ElementArgs {
  TILEBLAS_PORTABLE bool acts_as_upper() const { return is_upper != transposes; }
  TILEBLAS_PORTABLE T triangle(Int64 i, Int64 j) const {
    const T x = transposes ? a.at<T>(j, i) : a.at<T>(i, j);
    return conjugates ? x.conjugate() : x;
  }
};

/// A library's TRMM multiplies by the zeros beside the triangle, which spreads an Inf or a NaN.
template <class T>
struct RedoTrmm : OnTriangle<T> {
  TILEBLAS_PORTABLE void operator()(Int64 i, Int64 j) const {
    const ElementArgs& args = *this;
    if (args.c.at<T>(i, j).is_finite()) return;
    const Int64 diagonal = args.is_left ? i : j;
    const Int64 step = this->acts_as_upper() == args.is_left ? 1 : -1;
    T sum = args.b.at<T>(i, j);
    if (!args.has_unit_diagonal) sum = sum * this->triangle(diagonal, diagonal);
    for (Int64 k = diagonal + step; k >= 0 && k < args.a.rows && !sum.is_nan(); k += step) {
      sum = sum + (args.is_left ? this->triangle(i, k) * args.b.at<T>(k, j)
                                : args.b.at<T>(i, k) * this->triangle(k, j));
    }
    T factor;
    for (int part = 0; part < T::part_count; ++part)
      factor.parts[part] = static_cast<typename T::Real>(args.alpha[part]);
    args.c.at<T>(i, j) = args.alpha[1] == 0 ? sum * factor.parts[0] : sum * factor;
  }
};

/// Row i of c solves x * a = e(i).
template <class T>
struct RedoInverse : OnTriangle<T> {
  TILEBLAS_PORTABLE void operator()(Int64 i, Int64 /*y*/) const {
    const ElementArgs& args = *this;
    bool is_finite = true;
    for (Int64 j = 0; j < args.a.rows; ++j) is_finite &= args.c.at<T>(i, j).is_finite();
    if (is_finite) return;
    const Int64 step = args.is_upper ? 1 : -1;
    for (Int64 j = i; j >= 0 && j < args.a.rows; j += step) {
      T sum = j == i ? T{{1}} : T{};
      for (Int64 k = i; k != j && !sum.is_nan(); k += step)
        sum = sum - args.c.at<T>(i, k) * this->triangle(k, j);
      args.c.at<T>(i, j) = args.has_unit_diagonal ? sum : sum / this->triangle(j, j);
    }
  }
};

template <class Grid>
void run_elements(const Grid& grid, const ElementArgs& args) {
  const Array &a = args.a, &c = args.c;
  const auto stretches = [](Int64 length, int stretch) { return (length + stretch - 1) / stretch; };
  with_element(a.data != nullptr ? a : c, [&](auto zero) {
    using T = decltype(zero);
    using Kind = ElementArgs::Kind;
    switch (args.kind) {
      case Kind::mirror: return grid(c.rows, c.cols, Mirror<T>{args});
      case Kind::scale_rows: return grid(c.rows, c.cols, ScaleRows<T>{args});
      case Kind::randomise: return grid(c.rows, c.cols, Randomise<T>{args});
      case Kind::add_noise: return grid(c.rows, c.cols, AddNoise<T>{args});
      case Kind::measure_columns:
        grid(a.cols, 1, StartColumn<T>{args});
        return grid(a.cols * MeasureColumn<T>::lanes, stretches(a.rows, MeasureColumn<T>::stretch),
                    MeasureColumn<T>{args});
      case Kind::measure_rows:
        grid(a.rows, 1, StartRow{args});
        return grid(a.rows, stretches(a.cols, MeasureRow<T>::stretch), MeasureRow<T>{args});
      case Kind::redo_trmm: return grid(c.rows, c.cols, RedoTrmm<T>{{args}});
      case Kind::redo_inverse: return grid(c.rows, 1, RedoInverse<T>{{args}});
      case Kind::unfold: return grid(c.cols, 1, Unfold<T>{{args}});
      case Kind::permute: return grid(c.cols, 1, Permute<T>{{args}});
      case Kind::multiply_by_d: return grid(c.rows, c.cols, ApplyD<T, false>{{args}});
      case Kind::divide_by_d: return grid(c.rows, c.cols, ApplyD<T, true>{{args}});
    }
  });
}

}  // namespace tileblas::portable
