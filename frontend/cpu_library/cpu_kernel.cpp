#include "frontend/cpu_library/cpu_kernel.hpp"

#include <array>
#include <atomic>

#include "frontend/cpu_library/cpu_blas.hpp"
#include "frontend/cpu_library/fortran_call.hpp"
#include "runtime/support/log.hpp"

namespace tileblas {
namespace {

void* function_for(Routine routine, Precision precision) {
  static constinit std::array<std::array<std::atomic<void*>, precision_count>, routine_names.size()>
      known{};
  std::atomic<void*>& function = known[static_cast<int>(routine)][static_cast<int>(precision)];
  if (function == nullptr) function = find_fortran_routine(routine, precision);
  if (function == nullptr) {
    log::die(
        concat("no CPU BLAS provides ", plain_name(routine, precision), "; ", no_cpu_blas_cure));
  }
  return function;
}

/// c = alpha * b + beta * c, for a beta of 0 or 1.
void add(Scalar alpha, ConstMatrix b, Scalar beta, Matrix c) {
  with_element_type(c.precision, [&]<class T>(T /*zero*/) {
    const T factor = scalar_as<T>(alpha);
    for (Index j = 0; j < c.cols; ++j) {
      const auto* const x = reinterpret_cast<const T*>(b.column(j));
      auto* const y = reinterpret_cast<T*>(c.column(j));
      for (Index i = 0; i < c.rows; ++i) {
        const T term = alpha == 1.0 ? x[i] : factor * x[i];
        y[i] = beta == 0.0 ? term : term + y[i];
      }
    }
  });
}

}  // namespace

void run_on_cpu(const Launch& launch) {
  Launch standard = launch;
  if (is_triangular(launch.kernel.routine)) {
    add(launch.kernel.alpha, launch.b, launch.kernel.beta, launch.c);
    standard.kernel.alpha = 1;
    standard.b = launch.c;
  }
  call_fortran(function_for(launch.kernel.routine, launch.c.precision), standard);
}

}  // namespace tileblas
