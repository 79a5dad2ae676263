#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "blas/call.hpp"
#include "runtime/support/text.hpp"

namespace tileblas::bench {

struct Shape {
  Index m = 0;
  Index n = 0;
  Index k = 0;

  friend bool operator==(const Shape&, const Shape&) = default;
};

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
  Kernel kernel;
  Shape shape;
  Storage storage = Storage::malloc;

  friend bool operator==(const Case&, const Case&) = default;

  /// The call, on dense matrices that have distinct addresses but no memory.
  Call call() const {
    const auto matrix = [this](std::uintptr_t place, Op op, Index rows, Index cols) {
      if (op != Op::none) std::swap(rows, cols);
      return Matrix{reinterpret_cast<std::byte*>(place << 48), precision, rows, cols,
                    std::max<Index>(rows, 1)};
    };
    const Routine routine = kernel.routine;
    const auto [m, n, k] = shape;
    const Matrix c = matrix(3, Op::none, fills_triangle(routine) ? n : m, n);
    if (has_side(routine)) {
      const Index order = kernel.side == Side::left ? m : n;
      return {{kernel, matrix(1, Op::none, order, order),
               is_triangular(routine) ? c : matrix(2, Op::none, m, n), c}};
    }
    const Matrix a = matrix(1, kernel.op_a, c.rows, k);
    if (routine == Routine::syrk || routine == Routine::herk) return {{kernel, a, a, c}};
    return {{kernel, a,
             is_general(routine) ? matrix(2, kernel.op_b, k, n) : matrix(2, kernel.op_a, n, k), c}};
  }

  bool reads_output() const { return kernel.beta != 0.0 || is_triangular(kernel.routine); }

  double flops() const { return call().flops(); }

  double bytes() const {
    const auto of = [](ConstMatrix x) {
      return static_cast<double>(x.cols) * static_cast<double>(x.column_bytes());
    };
    const Call all = call();
    return of(all.a) + (all.b == all.a || all.b == all.c ? 0 : of(all.b)) + of(all.c);
  }

  std::string name() const {
    const Call all = call();
    const std::string suffix =
        storage == Storage::malloc ? "" : concat('_', storage_names[static_cast<int>(storage)]);
    return concat(plain_name(kernel.routine, precision), '_', flag_letters(all), suffix, '/',
                  all.c.rows, 'x', all.c.cols, 'x', all.depth());
  }
};

}  // namespace tileblas::bench
