#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "blas/call.hpp"
#include "lapack/call.hpp"
#include "lapack/whole/call.hpp"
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

/// One call to time. A routine with fewer than three sizes takes those it needs.
struct Case {
  Precision precision = Precision::d;
  const Routine* routine = &blas::gemm;
  Kernel kernel;  ///< For its flags and scalars. The operation is the routine's.
  Shape shape;
  Storage storage = Storage::malloc;
  /// In place of `routine`. A is then m x m, and any B is m x n.
  const lapack::Routine* solver = nullptr;
  /// Likewise. SYEVD stands for HEEVD too. GEQRF's A is m x n.
  const lapack::whole::Routine* decomposition = nullptr;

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

  lapack::Call solver_call() const {
    using namespace lapack;
    const bool has_b = solver->job == Job::solve || solver == &gesv || solver == &posv;
    const Index order = shape.m;
    return {{{nullptr, precision, order, order, order},
             {nullptr, precision, order, has_b ? shape.n : 0, order},
             kernel.uplo},
            {},
            solver};
  }

  lapack::whole::Call decomposition_call() const {
    using namespace lapack::whole;
    const bool is_qr = decomposition == &geqrf;
    lapack::whole::Call call;
    call.routine = !is_qr && is_complex(precision) ? &heevd : decomposition;
    call.a = {nullptr, precision, shape.m, is_qr ? shape.n : shape.m, shape.m};
    const Index count = call.selection.places.end = std::min(call.a.rows, call.a.cols);
    call.values = {nullptr, is_qr ? precision : real_part(precision), count, 1, count};
    if (!is_qr) call.vectors = call.a;
    call.uplo = kernel.uplo;
    return call;
  }

  bool is_lapack() const { return solver != nullptr || decomposition != nullptr; }

  std::string routine_name() const {
    if (decomposition != nullptr) return plain_name(decomposition_call().routine->name, precision);
    return plain_name(solver != nullptr ? solver->name : routine->name, precision);
  }

  bool reads_output() const {
    return is_lapack() || kernel.beta != 0.0 || is_triangular(routine->operation);
  }

  double flops() const {
    if (decomposition != nullptr) return decomposition_call().flops();
    return solver != nullptr ? solver_call().flops() : call().flops();
  }

  double bytes() const {
    const auto of = [](ConstMatrix x) {
      return static_cast<double>(x.cols) * static_cast<double>(x.column_bytes());
    };
    if (decomposition != nullptr) return of(decomposition_call().a);
    if (solver != nullptr) return of(solver_call().a) + of(solver_call().b);
    const Call all = call();
    return of(all.a) + (all.b == all.a || all.b == all.c ? 0 : of(all.b)) + of(all.c);
  }

  std::string name() const {
    if (decomposition != nullptr) {
      const Matrix a = decomposition_call().a;
      return concat(routine_name(), '/', a.rows, 'x', a.cols, 'x', std::min(a.rows, a.cols));
    }
    if (solver != nullptr) {
      const Index columns = solver_call().b.cols > 0 ? shape.n : shape.m;
      return concat(routine_name(), solver->triangles == 1 ? concat('_', letter(kernel.uplo)) : "",
                    '/', shape.m, 'x', columns, 'x', shape.m);
    }
    const Call all = call();
    const std::string suffix =
        storage == Storage::malloc ? "" : concat('_', storage_names[static_cast<int>(storage)]);
    return concat(routine_name(), '_', all.describe().flags(), suffix, '/', all.c.rows, 'x',
                  all.c.cols, 'x', all.depth());
  }
};

}  // namespace tileblas::bench
