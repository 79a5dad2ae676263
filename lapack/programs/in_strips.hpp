// What the drivers of the tile programs share.
#pragma once

#include <memory>

#include "lapack/reader.hpp"

namespace tileblas::lapack {

/// Cuts a valid call into strips of that width. The program sets the call's `info`, pivots and
/// `rcond` when it has finished.
using Cut = std::unique_ptr<TileProgram>(const Call& call, Index width);

template <class Program>
std::unique_ptr<TileProgram> cut_as(const Call& call, Index width) {
  return std::make_unique<Program>(call, width);
}

/// The same for a program that can have deep steps.
using DeepCut = std::unique_ptr<TileProgram>(const Call& call, TileSizes sizes);

template <class Program>
std::unique_ptr<TileProgram> cut_deep(const Call& call, TileSizes sizes) {
  return std::make_unique<Program>(call, sizes);
}

/// The widest strips give the fastest updates, and the narrowest the shortest start and end.
inline Index strip_width_for(Index order) { return order < 1536 ? 256 : order < 6144 ? 512 : 1024; }

inline Stage stage_of(const Call& call, Cut* cut) {
  const Shape shape = call.describe().shape();
  return TiledStage{.size = shape.size(),
                    .cut = [call, cut](TileSizes sizes) { return cut(call, sizes.edge); },
                    .strip_width = strip_width_for(shape.k)};
}

inline Stage stage_of(const Call& call, DeepCut* cut) {
  const Shape shape = call.describe().shape();
  return TiledStage{.size = shape.size(),
                    .cut = [call, cut](TileSizes sizes) { return cut(call, sizes); },
                    .depth = shape.k,
                    .strip_width = strip_width_for(shape.k)};
}

/// Of `sixths` * n^3 / 6 products on a square A, and of `sweeps` triangular solves with B.
template <int sixths, int sweeps = 2>
Cost solver_cost(const Call& call) {
  const auto n = static_cast<double>(call.a.cols), columns = static_cast<double>(call.b.cols);
  return {.products = sixths * n * n * n / 6 + sweeps * n * n * columns / 2,
          .has_panels = sixths > 0};
}

/// The CPU library knows best what to do about a zero, subnormal, Inf or NaN on the diagonal.
inline bool can_divide_by_diagonal(const Call& call) {
  return call.diag == Diag::unit || has_normal_diagonal(call.a);
}

/// For a routine that begins by looking for a zero on the diagonal.
inline bool returns_if_singular(const Call& call) {
  call.info.set(0, call.diag == Diag::unit ? 0 : first_zero_on_diagonal(call.a));
  return call.info[0] != 0 || !call.has_work;
}

/// A is factored even if there are no right-hand sides.
inline bool has_nothing_to_factor(const Call& call) { return call.a.rows == 0; }

}  // namespace tileblas::lapack
