#include "runtime/host_kernels.hpp"

#include <algorithm>
#include <utility>

#include "runtime/portable/elements.hpp"

namespace tileblas {

void set_elements(const Launch& launch) {
  const Kernel& kernel = launch.kernel;
  const Matrix& c = launch.c;
  with_element_type(c.precision, [&]<class T>(T zero) {
    for (Index j = 0; j < c.cols; ++j) {
      auto* const to = reinterpret_cast<T*>(c.column(j));
      if (kernel.operation != Operation::copy) std::fill_n(to, c.rows, zero);
      if (kernel.operation == Operation::set_diagonal) {
        if (j < c.rows) to[j] = scalar_as<T>(kernel.alpha);
        continue;
      }
      const auto* const from = reinterpret_cast<const T*>(launch.b.column(j));
      const bool is_triangle = kernel.operation == Operation::copy_triangle;
      const Index top = is_triangle && kernel.uplo == Uplo::lower ? j : 0;
      const Index end = is_triangle && kernel.uplo == Uplo::upper ? j + 1 : c.rows;
      std::copy(from + top, from + end, to + top);
      if (kernel.has_real_diagonal) to[j] = std::real(to[j]);
      if (kernel.diag == Diag::unit) to[j] = 1;
    }
  });
}

void transpose(Op op, ConstMatrix from, Matrix to) {
  with_element_type(to.precision, [&]<class T>(T /*zero*/) {
    for (Index j = 0; j < to.cols; ++j) {
      for (Index i = 0; i < to.rows; ++i) {
        const Scalar value = reinterpret_cast<const T*>(from.column(i))[j];
        reinterpret_cast<T*>(to.column(j))[i] =
            scalar_as<T>(op == Op::adjoint ? std::conj(value) : value);
      }
    }
  });
}

void run_on_host(const portable::ElementArgs& args) { run_elements(portable::HostGrid{}, args); }

void swap_rows(Matrix c, std::span<const Note> pivots, bool in_reverse, Index first) {
  const Index count = std::ssize(pivots);
  with_element_type(c.precision, [&]<class T>(T /*zero*/) {
    for (Index j = 0; j < c.cols; ++j) {
      auto* const x = reinterpret_cast<T*>(c.column(j));
      for (Index turn = first; turn < count; ++turn) {
        const Index i = in_reverse ? count - 1 - (turn - first) : turn;
        const Index other = Index{pivots[i]} - 1;
        if (other >= 0 && other < c.rows) std::swap(x[i], x[other]);
      }
    }
  });
}

}  // namespace tileblas
