#include "bench/decomposition_workload.hpp"

#include "bench/filling.hpp"
#include "frontend/cpu_library/calling_conventions.hpp"

namespace tileblas::bench {

DecompositionWorkload::DecompositionWorkload(const Case& problem)
    : Trial(problem), call_(problem.lapack_call()), probe_(random_probe(call_.a.cols)) {
  const auto allocate = [this](Index bytes) {
    return memory_.emplace_back(from_malloc(bytes)).get();
  };
  call_.a.data = allocate(call_.a.value_bytes());
  call_.values.data = allocate(call_.values.value_bytes());
  if (!is_qr()) call_.vectors = call_.a;
  call_.info = {&info_};
  // Enough for any of the routines, with room for blocks.
  const Index n = call_.a.cols;
  const Index size =
      std::min<Index>(256 * n + (is_qr() ? 0 : 2 * n * n), std::numeric_limits<Note>::max());
  for (lapack::Workspace* workspace : {&call_.work, &call_.real_work})
    *workspace = {allocate(size * element_bytes(call_.a.precision)), size};
  call_.integer_work = {allocate(8 * n * Index{sizeof(Index)}), 8 * n};
  reset_output();
  expected_ = is_qr() ? times(Op::none, call_.a, probe_)
                      : times_structured({.operation = Operation::hemm, .uplo = call_.uplo},
                                         call_.a, probe_);
}

void DecompositionWorkload::reset_output() {
  fill_randomly(call_.a, seed_a);
  if (!is_qr()) spoil_unreferenced(call_.uplo, call_.a);
  info_ = unwritten_info;
}

Vector DecompositionWorkload::times_q_and_r(const Vector& x) const {
  const Matrix& a = call_.a;
  Vector y(a.rows);
  with_element_type(a.precision, [&]<class T>(T /*zero*/) {
    const auto* const tau = reinterpret_cast<const T*>(call_.values.data);
    for (Index j = 0; j < a.cols; ++j) {
      const auto* const r = reinterpret_cast<const T*>(a.column(j));
      for (Index i = 0; i < std::min(j + 1, a.rows); ++i) y[i] += Scalar(r[i]) * x[j];
    }
    for (Index j = call_.values.rows - 1; j >= 0; --j) {
      const auto* const v = reinterpret_cast<const T*>(a.column(j));
      Scalar along = y[j];
      for (Index i = j + 1; i < a.rows; ++i) along += std::conj(Scalar(v[i])) * y[i];
      along *= Scalar(tau[j]);
      y[j] -= along;
      for (Index i = j + 1; i < a.rows; ++i) y[i] -= along * Scalar(v[i]);
    }
  });
  return y;
}

bool DecompositionWorkload::output_is_right() const {
  const double epsilon = real_part(call_.a.precision) == Precision::s ? 0x1p-23 : 0x1p-52;
  const auto n = static_cast<double>(std::max(call_.a.rows, call_.a.cols));
  const auto agree = [&](const Vector& got, const Vector& want) {
    return largest(plus(got, -1, want)) <= 64 * epsilon * std::sqrt(n) * largest(want);
  };
  if (info_ != 0) return false;
  if (is_qr()) return agree(times_q_and_r(probe_), expected_);
  Vector y = times(Op::adjoint, call_.a, probe_);
  if (!agree(times(Op::none, call_.a, y), probe_)) return false;
  const Vector values = times(Op::none, call_.values, {1});
  for (Index i = 0; i < call_.a.rows; ++i) y[i] *= values[i];
  return agree(times(Op::none, call_.a, y), expected_);
}

void DecompositionWorkload::call_through(void* function) const {
  const Matrix& a = call_.a;
  const lapack::Workspace &work = call_.work, &reals = call_.real_work,
                          &integers = call_.integer_work;
  if (is_qr()) {
    return call_fortran(function, a.rows, a.cols, a.data, a.ld, call_.values.data, work.data,
                        work.size, call_.info.data);
  }
  const auto call = [&](auto... real_work) {
    call_fortran(function, 'V', call_.uplo, a.rows, a.data, a.ld, call_.values.data, work.data,
                 work.size, real_work..., integers.data, integers.size, call_.info.data);
  };
  is_complex(a.precision) ? call(reals.data, reals.size) : call();
}

}  // namespace tileblas::bench
