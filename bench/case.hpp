#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "blas/call.hpp"
#include "lapack/call.hpp"
#include "runtime/support/text.hpp"

namespace tileblas::bench {

using blas::Call;
using blas::Routine;

/// Where the operands are: in `malloc` memory that has been written to, but for one thing.
enum class Storage : std::uint8_t {
  malloc,
  new_c,     ///< C is untouched before every call, and gets small pages.
  pinned,    ///< All are registered with CUDA.
  mapped_a,  ///< A is a read-only mapped file.
};
inline constexpr std::array<std::string_view, 4> storage_names{"malloc", "new-c", "pinned",
                                                               "mapped-a"};

/// The LAPACK routines that can be timed. No product with a vector could check a condition
/// estimate.
inline constexpr std::array solvers{&lapack::getrf, &lapack::gesv,  &lapack::potrf, &lapack::posv,
                                    &lapack::getrs, &lapack::potrs, &lapack::trtrs, &lapack::getri,
                                    &lapack::potri, &lapack::trtri, &lapack::lauum};
inline constexpr std::array decompositions{&lapack::syevd, &lapack::geqrf};

inline bool is_among(const lapack::Routine* routine, auto&... others) {
  return ((routine == &others) || ...);
}

inline bool factors(const lapack::Routine* routine) {
  using namespace lapack;
  return is_among(routine, getrf, gesv, potrf, posv);
}

/// `info` before a call. Its high 32 bits are zero, so a 32-bit library can set it to 0.
inline constexpr Index unwritten_info = 1;

/// One call to time. A routine with fewer than three sizes takes those it needs.
struct Case {
  Precision precision = Precision::d;
  const Routine* routine = &blas::gemm;
  Kernel kernel;  ///< For its flags and scalars. The operation is the routine's.
  Shape shape;
  Storage storage = Storage::malloc;
  /// In place of `routine`. A is then m x m, and any B is m x n. But GEQRF's A is m x n.
  const lapack::Routine* lapack_routine = nullptr;
  bool has_wide_integers = false;  ///< Whether pivots have 64 bits.

  friend bool operator==(const Case&, const Case&) = default;

  /// The call, on dense matrices that have distinct addresses but no memory.
  Call call() const {
    const auto matrix = [this](std::uintptr_t place, Op op, Index rows, Index cols) {
      if (op != Op::none) std::swap(rows, cols);
      return Matrix{reinterpret_cast<std::byte*>(place << 48), precision, rows, cols,
                    std::max<Index>(rows, 1)};
    };
    const auto [m, n, k] = shape;
    const Operation operation = routine->operation;
    Call call{{kernel}, routine};
    call.kernel.operation = operation;
    call.c = matrix(3, Op::none, routine->fills_triangle ? n : m, n);
    if (has_side(operation)) {
      const Index order = kernel.side == Side::left ? m : n;
      call.a = matrix(1, Op::none, order, order);
      call.b = is_triangular(operation) ? call.c : matrix(2, Op::none, m, n);
    } else {
      call.a = matrix(1, kernel.op_a, call.c.rows, k);
      call.b = operation == Operation::gemm ? matrix(2, kernel.op_b, k, n)
                                            : matrix(2, kernel.op_a, n, k);
      if (is_rank_k(operation)) call.b = call.a;
    }
    return call;
  }

  /// Its matrices have no addresses.
  lapack::Call lapack_call() const {
    using namespace lapack;
    const auto [m, n, k] = shape;
    const bool is_qr = lapack_routine == &geqrf;
    const bool has_b = is_among(lapack_routine, gesv, posv, getrs, potrs, trtrs);
    lapack::Call call{.routine = lapack_routine,
                      .a = {nullptr, precision, m, is_qr ? n : m, m},
                      .b = {nullptr, precision, m, has_b ? n : 0, m},
                      .uplo = kernel.uplo};
    const Index count = call.selection.places.end = std::min(m, call.a.cols);
    call.values = {nullptr, is_qr ? precision : real_part(precision), count, 1, count};
    if (lapack_routine == &syevd) call.vectors = call.a;
    return call;
  }

  bool is_lapack() const { return lapack_routine != nullptr; }
  bool is_decomposition() const { return std::ranges::count(decompositions, lapack_routine) > 0; }

  std::string routine_name() const {
    return plain_name(is_lapack() ? lapack_routine->name_in(precision) : routine->name, precision);
  }

  bool reads_output() const {
    return is_lapack() || kernel.beta != 0.0 || is_triangular(routine->operation);
  }

  double flops() const { return is_lapack() ? lapack_call().flops() : call().flops(); }

  double bytes() const {
    const auto of = [](ConstMatrix x) {
      return static_cast<double>(x.cols) * static_cast<double>(x.column_bytes());
    };
    if (is_lapack()) return of(lapack_call().a) + of(lapack_call().b);
    const Call all = call();
    return of(all.a) + (all.b == all.a || all.b == all.c ? 0 : of(all.b)) + of(all.c);
  }

  std::string name() const {
    if (is_lapack()) {
      const lapack::Call all = lapack_call();
      const bool has_uplo = all.driver().triangles == 1;
      return concat(routine_name(), has_uplo ? concat('_', letter(kernel.uplo)) : "", '/', shape.m,
                    'x', all.b.cols > 0 ? all.b.cols : all.a.cols, 'x', all.values.rows);
    }
    const Call all = call();
    const std::string suffix =
        storage == Storage::malloc ? "" : concat('_', storage_names[static_cast<int>(storage)]);
    return concat(routine_name(), '_', all.describe().flags(), suffix, '/', all.c.rows, 'x',
                  all.c.cols, 'x', all.depth());
  }
};

}  // namespace tileblas::bench
