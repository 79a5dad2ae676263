#include "blas/stand_in.hpp"

#include <algorithm>
#include <limits>

#include "frontend/cpu_library/cpu_kernel.hpp"
#include "runtime/support/log.hpp"

namespace tileblas::blas {
namespace {

/// What a call with no products comes to: c = beta * c.
void scale_output(const Call& call) {
  const Kernel& kernel = call.kernel;
  if (kernel.beta == 1.0) return;
  const bool has_triangle = call.routine->fills_triangle;
  with_element_type(call.c.precision, [&]<class T>(T zero) {
    const T beta = scalar_as<T>(kernel.beta);
    for (Index j = 0; j < call.c.cols && call.c.rows > 0; ++j) {
      auto* const column = reinterpret_cast<T*>(call.c.column(j));
      if (has_triangle && is_hermitian(kernel.operation)) column[j] = std::real(column[j]);
      const Index top = has_triangle && kernel.uplo == Uplo::lower ? j : 0;
      const Index end = has_triangle && kernel.uplo == Uplo::upper ? j + 1 : call.c.rows;
      for (Index i = top; i < end; ++i) column[i] = beta == zero ? zero : beta * column[i];
    }
  });
}

bool suits_any_blas(const Call& call) {
  const Index largest = std::max({call.a.ld, call.b.ld, call.c.ld, call.c.cols, call.depth()});
  return call.routine != &gemmt && largest <= std::numeric_limits<std::int32_t>::max();
}

}  // namespace

void report_illegal_value(const char* name, bool flags_are_valid) noexcept {
  log::write_line(log::Line("on entry to ", name,
                            flags_are_valid ? ", a size or a leading dimension" : ", a flag",
                            " had an illegal value")
                      .view());
}

void stand_in_for(const char* name, const Call& call) noexcept {
  if (!call.is_valid()) {
    report_illegal_value(name, call.flags_are_valid);
  } else if (!call.has_products()) {
    scale_output(call);
  } else {
    suits_any_blas(call) ? cpu_kernel_beside()(call) : run_on_this_thread(name, call.describe());
  }
}

}  // namespace tileblas::blas
