#include "frontend/cpu_library/cpu_kernel.hpp"

#include <array>
#include <atomic>

#include "frontend/cpu_library/cpu_blas.hpp"
#include "frontend/cpu_library/fortran_call.hpp"
#include "frontend/description.hpp"
#include "runtime/blas_arguments.hpp"
#include "runtime/support/log.hpp"

namespace tileblas {
namespace {

template <Operation operation>
void* function_for(Precision precision) {
  static constinit std::array<std::atomic<void*>, precision_count> known{};
  std::atomic<void*>& function = known[static_cast<int>(precision)];
  if (function != nullptr) return function;
  const std::string name = plain_name(name_of(operation), precision);
  function = find_fortran_routine(name);
  if (function == nullptr) log::die(concat("no CPU BLAS provides ", name, "; ", no_cpu_blas_cure));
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
  if (is_triangular(launch.kernel.operation)) {
    add(launch.kernel.alpha, launch.b, launch.kernel.beta, launch.c);
    standard.kernel.alpha = 1;
    standard.b = launch.c;
  }
  with_blas_arguments(standard, [&](auto operation, auto... arguments) {
    call_fortran(function_for<operation()>(launch.c.precision), arguments...);
  });
}

}  // namespace tileblas
