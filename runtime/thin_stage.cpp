#include "runtime/thin_stage.hpp"

#include <limits>

#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

/// Calls `visit(the caller's element, the dense one)` for each place.
void for_each_pair(const Vectors& vectors, auto dense, auto visit) {
  with_element_type(vectors.precision, [&]<class T>(T /*zero*/) {
    // Square blocks stay in the cache, whichever way the strides go.
    constexpr Index edge = 64;
    for (Index left = 0; left < vectors.cols; left += edge) {
      for (Index top = 0; top < vectors.rows; top += edge) {
        for (Index j = left; j < std::min(left + edge, vectors.cols); ++j) {
          T* const theirs = reinterpret_cast<T*>(vectors.data) + j * vectors.col_step;
          T* const ours = reinterpret_cast<T*>(const_cast<std::byte*>(dense.column(j)));
          for (Index i = top; i < std::min(top + edge, vectors.rows); ++i)
            visit(theirs[i * vectors.row_step], ours[i]);
        }
      }
    }
  });
}

template <class T>
T conjugate_if(bool conjugates, T value) {
  if constexpr (is_complex(precision_of<T>)) return conjugates ? std::conj(value) : value;
  return value;
}

/// Libraries' level 3 is several times slower than their level 2 on one vector.
void prefer_level_2(Launch& launch) {
  using enum Operation;
  Operation& operation = launch.kernel.operation;
  if (launch.c.cols > 1) return;
  if (operation == gemm) operation = gemv;
  if (operation == symm && !is_complex(launch.c.precision)) operation = symv;
  if (operation == hemm) operation = hemv;
  if (operation == trsm) operation = trsv;
}

}  // namespace

Vectors Vectors::of(ConstMatrix stored, Op op) {
  auto* const data = const_cast<std::byte*>(stored.data);
  if (op == Op::none) return {data, stored.precision, stored.rows, stored.cols, 1, stored.ld};
  return {data, stored.precision, stored.cols, stored.rows, stored.ld, 1, op == Op::adjoint};
}

Vectors Vectors::columns(Index first, Index count) const {
  Vectors some = *this;
  some.data += first * col_step * element_bytes(precision);
  some.cols = count;
  return some;
}

Matrix Vectors::dense(std::byte* address) const {
  return device_layout({nullptr, precision, rows, cols, rows}, address);
}

void Vectors::copy_to(Matrix dense) const {
  for_each_pair(*this, dense,
                [this](auto theirs, auto& ours) { ours = conjugate_if(is_conjugated, theirs); });
}

void Vectors::update(ConstMatrix values, Scalar beta) const {
  for_each_pair(*this, values, [=, this]<class T>(T& theirs, T ours) {
    const T value = conjugate_if(is_conjugated, ours);
    theirs = beta == 0.0   ? value
             : beta == 1.0 ? value + theirs
                           : value + scalar_as<T>(beta) * theirs;
  });
}

// More vectors are bound by their arithmetic, and tiles hide the copying behind that.
bool ThinStage::suits(ConstMatrix a, Index vectors) {
  constexpr Index most_vectors = 256;
  constexpr Index most_pinned_bytes = Index{256} << 20;
  const auto [shorter, longer] = std::minmax(a.rows, a.cols);
  return vectors <= std::clamp<Index>(shorter / 4, 1, most_vectors) &&
         std::max(longer, a.ld) <= std::numeric_limits<std::int32_t>::max() &&
         longer * vectors * element_bytes(a.precision) <= most_pinned_bytes;
}

Share Share::of(const Kernel& kernel, ConstMatrix part, Range columns, Matrix in, Matrix out) {
  const bool on_left = kernel.side == Side::left;
  const auto place = [&](Matrix vectors, Range range) {
    return on_left ? Block{range.first, 0, range.size(), vectors.cols}
                   : Block{0, range.first, vectors.rows, range.size()};
  };
  const auto of = [&](Matrix vectors, Range range) { return vectors.block(place(vectors, range)); };
  const auto rows = [&](Range range) {
    return part.block(range.first, 0, range.size(), part.cols);
  };

  Share share;
  // out(to) = alpha * op(part(range)) * from + beta * out(to), or the same from the right.
  const auto multiply = [&](Op op, Range range, Matrix from, Range to, Scalar alpha, Scalar beta) {
    if (range.size() == 0) return;
    share.launches.add(
        on_left
            ? Launch{{.op_a = op, .alpha = alpha, .beta = beta}, rows(range), from, of(out, to)}
            : Launch{{.op_b = op, .alpha = alpha, .beta = beta}, from, rows(range), of(out, to)});
  };

  const auto finished = [&] {
    if (on_left) std::ranges::for_each(share.launches.all(), prefer_level_2);
    return share;
  };

  if (kernel.operation == Operation::gemm) {
    const Range all{0, part.rows};
    const auto [from, to] =
        (kernel.op_a == Op::none) == on_left ? std::pair(columns, all) : std::pair(all, columns);
    multiply(kernel.op_a, all, of(in, from), to, kernel.alpha, 0);
    share.written = place(out, to);
    return finished();
  }

  // The part has a block of the diagonal, and one beside it in the stored triangle.
  const bool is_lower = kernel.uplo == Uplo::lower;
  const Range off = is_lower ? Range{columns.end, part.rows} : Range{0, columns.first};
  share.written = place(out, is_lower ? Range{columns.first, part.rows} : Range{0, columns.end});
  Kernel on_diagonal = kernel;
  on_diagonal.beta = 0;
  if (is_triangular(kernel.operation)) {
    if (kernel.op_a != Op::none) multiply(kernel.op_a, off, of(out, off), columns, -1, 1);
    share.launches.add({on_diagonal, rows(columns), of(out, columns), of(out, columns)});
    if (kernel.op_a == Op::none) multiply(Op::none, off, of(out, columns), off, -1, 1);
  } else {
    const Op mirror = mirror_op(kernel.operation);
    share.launches.add({on_diagonal, rows(columns), of(in, columns), of(out, columns)});
    multiply(on_left ? mirror : Op::none, off, of(in, off), columns, kernel.alpha, 1);
    multiply(on_left ? Op::none : mirror, off, of(in, columns), off, kernel.alpha, 0);
  }
  return finished();
}

}  // namespace tileblas
