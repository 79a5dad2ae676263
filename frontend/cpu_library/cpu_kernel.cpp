#include "frontend/cpu_library/cpu_kernel.hpp"

#include <array>
#include <utility>

#include "frontend/cpu_library/binding.hpp"
#include "frontend/cpu_library/calling_conventions.hpp"
#include "frontend/process/thread_state.hpp"
#include "runtime/blas_arguments.hpp"
#include "runtime/support/log.hpp"

namespace tileblas {
namespace {

template <Operation operation>
Binding binding_for(Precision precision, const void* neighbour) {
  static constinit std::array<Bindings, precision_count> bindings{};
  const FixedText<16> name(letter(precision), name_of(operation));
  const Binding binding =
      bind_for_kernel(bindings[static_cast<int>(precision)], name.view(), neighbour);
  if (binding.function == nullptr)
    log::die("no CPU BLAS provides ", name.view(), "; ", no_cpu_blas_cure);
  return binding;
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

void run_on_cpu(const Launch& launch, const void* neighbour) {
  Launch standard = launch;
  if (is_triangular(launch.kernel.operation)) {
    add(launch.kernel.alpha, launch.b, launch.kernel.beta, launch.c);
    standard.kernel.alpha = 1;
    standard.b = launch.c;
  }
  ThreadState& thread = ThreadState::get();
  with_blas_arguments(standard, [&](auto operation, auto... arguments) {
    const Binding cpu = binding_for<operation()>(launch.c.precision, neighbour);
    const bool was_in_kernel = std::exchange(thread.is_in_kernel, true);
    cpu.is_cblas ? call_cblas(cpu.function, arguments...)
                 : call_fortran(cpu.function, arguments...);
    thread.is_in_kernel = was_in_kernel;
  });
}

}  // namespace

CpuKernel cpu_kernel_beside(const void* neighbour) { return {run_on_cpu, neighbour}; }

}  // namespace tileblas
