#include "frontend/cpu_library/cpu_kernel.hpp"

#include <utility>

#include "frontend/cpu_library/calling_conventions.hpp"
#include "frontend/cpu_library/cpu_solver.hpp"
#include "frontend/cpu_library/kernel_binding.hpp"
#include "frontend/state/thread_state.hpp"
#include "runtime/blas_arguments.hpp"
#include "runtime/engine/cpu_run.hpp"
#include "runtime/host_kernels.hpp"
#include "runtime/support/log.hpp"

namespace tileblas {
namespace {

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

void run_blas(const Launch& launch, const void* neighbour) {
  Launch standard = launch;
  if (is_triangular(launch.kernel.operation) && launch.b != launch.c) {
    add(launch.kernel.alpha, launch.b, launch.kernel.beta, launch.c);
    standard.kernel.alpha = 1;
    standard.b = launch.c;
  }
  const auto call = [&](auto operation, auto... arguments) {
    const Binding cpu = binding_for<operation()>(launch.c.precision, neighbour);
    cpu.is_cblas ? call_cblas(cpu.function, arguments...)
                 : call_fortran(cpu.function, arguments...);
  };
  if (!with_level_2_arguments(launch, call)) with_blas_arguments(standard, call);
}

void run_on_cpu(const Launch& launch, const void* neighbour) {
  if (const auto args = element_args_of(launch)) return run_on_host(*args);
  ThreadState& thread = ThreadState::get();
  const bool was_in_kernel = std::exchange(thread.is_in_kernel, true);
  switch (launch.kernel.operation) {
    case Operation::copy:
    case Operation::copy_triangle:
    case Operation::set_diagonal: set_elements(launch); break;
    case Operation::swap_rows:
    case Operation::unswap_rows:
      swap_rows(launch.c, launch.notes, launch.kernel.operation == Operation::unswap_rows);
      break;
    case Operation::transpose: transpose(launch.kernel.op_b, launch.b, launch.c); break;
    default:
      is_of_lapack(launch.kernel.operation) ? solve_on_cpu(launch, neighbour)
                                            : run_blas(launch, neighbour);
  }
  thread.is_in_kernel = was_in_kernel;
}

}  // namespace

CpuKernel cpu_kernel_beside(const void* neighbour) { return {run_on_cpu, neighbour}; }

void run_on_this_thread(const char* name, const Description& call) noexcept {
  try {
    for (const Stage& stage : call.stages()) CpuRun::of(stage, cpu_kernel_beside())->finish();
  } catch (const std::exception& error) {
    log::die("cannot compute ", name, " on the CPU: ", error.what());
  }
}

}  // namespace tileblas
