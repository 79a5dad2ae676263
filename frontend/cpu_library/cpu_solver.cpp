// The library's integers may have either width, so ours are wide, and so are its arrays of them.
#include "frontend/cpu_library/cpu_solver.hpp"

#include <limits>
#include <new>
#include <vector>

#include "frontend/cpu_library/calling_conventions.hpp"
#include "frontend/cpu_library/kernel_binding.hpp"
#include "runtime/host_kernels.hpp"

namespace tileblas {
namespace {

/// Has `factor` write `count` pivots of either width into twice as many notes, and narrows them.
/// Only wide integers reach the last.
void with_narrow_pivots(std::span<Note> notes, Index count, auto factor) {
  constexpr Note untouched = 1;  // The high half of a pivot is 0 or -1.
  notes[2 * count - 1] = untouched;
  factor(notes.data());
  if (notes[2 * count - 1] == untouched) return;
  for (Index i = 0; i < count; ++i) notes[i] = notes[2 * i];
}

void factor_lu(const Launch& launch, const void* neighbour) {
  const Matrix& c = launch.c;
  with_narrow_pivots(launch.notes, std::min(c.rows, c.cols), [&](Note* pivots) {
    Word info = 0;
    call_fortran(binding_for<Operation::getrf>(c.precision, neighbour).function, c.rows, c.cols,
                 c.data, c.ld, pivots, &info);
  });
}

void balance(const Launch& launch, const void* neighbour) {
  const Matrix& c = launch.c;
  Word low = 0, high = 0, info = 0;
  call_fortran(binding_for<Operation::gebal>(c.precision, neighbour).function, 'B', c.rows, c.data,
               c.ld, &low, &high, launch.values.data, &info);
  launch.notes[0] = static_cast<Note>(low);
  launch.notes[1] = static_cast<Note>(high);
}

template <class T>
class CpuSolver {
 public:
  CpuSolver(const Launch& launch, const void* neighbour) : launch_(launch), neighbour_(neighbour) {}

  void run() const {
    using enum Operation;
    const Kernel& kernel = launch_.kernel;
    const ConstMatrix& a = launch_.a;
    const Matrix &c = launch_.c, &tau = launch_.values;
    switch (solver_kernel_of(kernel.operation).value()) {
      case SolverKernel::potrf: return call<potrf>(kernel.uplo, c.rows, c.data, c.ld);
      case SolverKernel::geqrf:
        return call_with_workspace<geqrf>(std::tuple(c.rows, c.cols, c.data, c.ld, tau.data));
      case SolverKernel::ormqr:
        return call_with_workspace<ormqr>(std::tuple(kernel.side, kernel.op_a, c.rows, c.cols,
                                                     tau.rows, a.data, a.ld, tau.data, c.data,
                                                     c.ld));
      case SolverKernel::syevd: return eigenproblem();
      case SolverKernel::gesdd: return svd();
      case SolverKernel::geev: return general_eigenproblem();
      case SolverKernel::sytrf: return factor_symmetric();
    }
  }

 private:
  using Real = decltype(std::real(T{}));
  static constexpr bool is_real = std::is_same_v<T, Real>;

  /// OpenBLAS's ZGEMV reads one element past its vector, which LAPACK may take from a row.
  Index slack() const { return launch_.c.rows + launch_.c.cols; }

  void eigenproblem() const {
    const Matrix& c = launch_.c;
    const Index n = c.rows;
    const std::tuple operands('V', launch_.kernel.uplo, n, c.data, c.ld, launch_.values.data);
    std::vector<Word> integers(3 + 5 * n);
    if constexpr (is_real) {
      call_with_workspace<Operation::syevd>(operands, integers.data(), std::ssize(integers));
    } else {
      std::vector<Real> reals = workspace<Real>(1 + 5 * n + 2 * n * n);
      call_with_workspace<Operation::syevd>(operands, reals.data(), std::ssize(reals),
                                            integers.data(), std::ssize(integers));
    }
  }

  void svd() const {
    const Matrix &u = launch_.c, &vt = launch_.right_vectors;
    const Index n = u.rows;
    std::vector<T> a(n * n + slack());  // LAPACK destroys its input.
    set_elements({.kernel = {Operation::copy},
                  .b = launch_.a,
                  .c = {reinterpret_cast<std::byte*>(a.data()), u.precision, n, n, n}});
    const std::tuple operands('S', n, n, a.data(), n, launch_.values.data, u.data, u.ld, vt.data,
                              vt.ld);
    std::vector<Word> integers(8 * n);
    if constexpr (is_real) {
      call_with_workspace<Operation::gesdd>(operands, integers.data());
    } else {
      std::vector<Real> reals = workspace<Real>(7 * n + 5 * n * n);
      call_with_workspace<Operation::gesdd>(operands, reals.data(), integers.data());
    }
  }

  void general_eigenproblem() const {
    const Matrix &a = launch_.c, &vectors = launch_.right_vectors;
    T* const values = reinterpret_cast<T*>(launch_.values.data);
    const std::tuple input('N', 'V', a.rows, a.data, a.ld, values);
    const std::tuple output(vectors.data, Index{1}, vectors.data, vectors.ld);
    if constexpr (is_real) {
      call_with_workspace<Operation::geev>(
          std::tuple_cat(input, std::tuple(values + a.rows), output));
    } else {
      call_with_workspace<Operation::geev>(std::tuple_cat(input, output),
                                           workspace<Real>(2 * a.rows).data());
    }
  }

  void factor_symmetric() const {
    const Matrix& c = launch_.c;
    std::vector<Note> pivots(2 * c.rows);
    with_narrow_pivots(pivots, c.rows, [&](Note* room) {
      call_with_workspace<Operation::sytrf>(
          std::tuple(launch_.kernel.uplo, c.rows, c.data, c.ld, room));
    });
    std::copy_n(pivots.begin(), c.rows, reinterpret_cast<Note*>(launch_.values.data));
  }

  template <class Element>
  static std::vector<Element> workspace(Index size) {
    if (size > std::numeric_limits<Note>::max()) throw std::bad_alloc();
    return std::vector<Element>(size);
  }

  /// Asks for the size of the main workspace, which comes between the operands and any others.
  template <Operation operation>
  void call_with_workspace(auto operands, auto... other_workspaces) const {
    const auto with = [&](T* work, Index size) {
      std::apply([&](auto... each) { call<operation>(each..., work, size, other_workspaces...); },
                 operands);
    };
    T best = 0;
    with(&best, -1);
    // In single precision the answer may have been rounded down.
    const Index size = static_cast<Index>(std::real(best) * (1 + 1e-6)) + 1;
    with(workspace<T>(size + slack()).data(), size);
  }

  template <Operation operation>
  void call(auto... arguments) const {
    Word info = 0;
    call_fortran(binding_for<operation>(precision_of<T>, neighbour_).function, arguments..., &info);
    launch_.notes[0] = static_cast<Note>(info);
  }

  const Launch& launch_;
  const void* neighbour_;
};

}  // namespace

void solve_on_cpu(const Launch& launch, const void* neighbour) noexcept {
  if (launch.kernel.operation == Operation::getrf) return factor_lu(launch, neighbour);
  if (launch.kernel.operation == Operation::gebal) return balance(launch, neighbour);
  try {
    with_element_type(launch.c.precision,
                      [&]<class T>(T /*zero*/) { CpuSolver<T>(launch, neighbour).run(); });
  } catch (const std::bad_alloc&) {
    launch.notes[0] = -1;
  }
}

}  // namespace tileblas
