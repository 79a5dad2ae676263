#include "bench/solver_workload.hpp"

#include "bench/filling.hpp"
#include "frontend/cpu_library/calling_conventions.hpp"

namespace tileblas::bench {

using namespace lapack;

SolverWorkload::SolverWorkload(const Case& problem)
    : Trial(problem),
      call_(problem.lapack_call()),
      a_(from_malloc(call_.a.value_bytes())),
      b_(from_malloc(call_.b.value_bytes() + 1)),
      workspace_(from_malloc(call_.a.column_bytes() * 64)),
      pivots_(call_.a.rows),
      probe_(random_probe(call_.a.rows)) {
  call_.a.data = a_.get();
  call_.b.data = b_.get();
  call_.pivots = {pivots_.data(), problem.has_wide_integers};
  call_.info = {&info_};
  reset_output();
  a_probe_ = factors(call_.routine) ? times_whole(probe_) : times_factors(probe_);
  b_probe_ = times(Op::none, call_.b, random_probe(call_.b.cols));
}

void SolverWorkload::reset_output() {
  const Matrix& a = call_.a;
  is(getrf) || is(gesv) ? fill_randomly(a, seed_a) : fill_well_conditioned(a);
  if (call_.driver().triangles == 1) {
    spoil_unreferenced(call_.uplo, a);
    with_element_type(a.precision, [&]<class T>(T /*zero*/) {
      for (Index i = 0; i < a.rows; ++i) element<T>(a, i, i) = std::real(element<T>(a, i, i)) + 1;
    });
  }
  fill_randomly(call_.b, seed_b);
  for (Index i = 0; i < a.rows; ++i) {
    const double share = std::abs(uniform(seed_c, i));
    call_.pivots.set(
        i, std::min(a.rows, i + 1 + static_cast<Index>(share * static_cast<double>(a.rows - i))));
  }
  info_ = unwritten_info;
}

Vector SolverWorkload::times_triangle(Uplo uplo, Op op, Diag diag, const Vector& x) const {
  return times_structured({.operation = Operation::trmm, .op_a = op, .uplo = uplo, .diag = diag},
                          call_.a, x);
}

/// With A as the routine's factors, or as a plain triangle.
Vector SolverWorkload::times_factors(const Vector& x) const {
  const auto by = [&](Op op, const Vector& y) {
    return times_triangle(call_.uplo, op, Diag::non_unit, y);
  };
  if (is(trtrs) || is(trtri)) return by(Op::none, x);
  if (call_.driver().triangles == 1) {
    const bool adjoint_comes_first = (call_.uplo == Uplo::lower) != is(lauum);
    return adjoint_comes_first ? by(Op::none, by(Op::adjoint, x))
                               : by(Op::adjoint, by(Op::none, x));
  }
  Vector y = times_triangle(Uplo::lower, Op::none, Diag::unit,
                            times_triangle(Uplo::upper, Op::none, Diag::non_unit, x));
  for (Index i = call_.a.rows - 1; i >= 0; --i) std::swap(y[i], y.at(call_.pivots[i] - 1));
  return y;
}

/// With A as one matrix.
Vector SolverWorkload::times_whole(const Vector& x) const {
  if (call_.driver().triangles == 2) return times(Op::none, call_.a, x);
  if (is(trtri)) return times_factors(x);
  return times_structured({.operation = Operation::hemm, .uplo = call_.uplo}, call_.a, x);
}

bool SolverWorkload::output_is_right() const {
  const double epsilon = real_part(call_.a.precision) == Precision::s ? 0x1p-23 : 0x1p-52;
  const auto n = static_cast<double>(call_.a.rows);
  // With partial pivoting, the elements of U and so the errors grow about as the square root of n.
  const bool pivots = is(getrf) || is(gesv);
  const auto agree = [&](const Vector& got, const Vector& want, const Vector& x) {
    return largest(plus(got, -1, want)) <=
           16 * epsilon * (pivots ? n * std::sqrt(n) : 4 * std::sqrt(n)) * largest(x);
  };
  if (info_ != 0) return false;
  if (is(lauum)) return agree(times_whole(probe_), a_probe_, probe_);
  if (is_among(call_.routine, getri, potri, trtri))
    return agree(times_whole(a_probe_), probe_, probe_);
  if (factors(call_.routine) && !agree(times_factors(probe_), a_probe_, probe_)) return false;
  if (call_.b.cols == 0) return true;
  const Vector x = times(Op::none, call_.b, random_probe(call_.b.cols));
  return agree(times_factors(x), b_probe_, x);
}

void SolverWorkload::call_through(void* function) const {
  const auto call = [&](auto... arguments) {
    call_fortran(function, arguments..., call_.info.data);
  };
  const Matrix &a = call_.a, &b = call_.b;
  const Index n = a.rows;
  const Uplo uplo = call_.uplo;
  void* const pivots = call_.pivots.data;
  if (is(getrf)) return call(n, n, a.data, a.ld, pivots);
  if (is(gesv)) return call(n, b.cols, a.data, a.ld, pivots, b.data, b.ld);
  if (is(getrs)) return call(Op::none, n, b.cols, a.data, a.ld, pivots, b.data, b.ld);
  if (is(getri)) return call(n, a.data, a.ld, pivots, workspace_.get(), 64 * n);
  if (is(posv) || is(potrs)) return call(uplo, n, b.cols, a.data, a.ld, b.data, b.ld);
  if (is(trtrs)) return call(uplo, Op::none, Diag::non_unit, n, b.cols, a.data, a.ld, b.data, b.ld);
  if (is(trtri)) return call(uplo, Diag::non_unit, n, a.data, a.ld);
  call(uplo, n, a.data, a.ld);
}

}  // namespace tileblas::bench
