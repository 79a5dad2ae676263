#include "bench/workload.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "bench/filling.hpp"
#include "frontend/cpu_library/calling_conventions.hpp"

namespace tileblas::bench {
namespace {

/// Makes op_b(b) the transpose of op_a(a). One triangle then tells all of their product.
void fill_with_mirror_image(const Kernel& kernel, ConstMatrix a, Matrix b) {
  const Index parts = is_complex(a.precision) ? 2 : 1;
  const bool transposes = (kernel.op_a == Op::none) == (kernel.op_b == Op::none);
  const bool conjugates = (kernel.op_a == Op::adjoint) != (kernel.op_b == Op::adjoint);
  fill(b, [=](Index position) {
    const Index element = position / parts;
    const Index part = position % parts;
    const Index twin = transposes ? element / b.rows + element % b.rows * a.rows : element;
    return uniform(seed_a, twin * parts + part) * (conjugates && part == 1 ? -1 : 1);
  });
}

}  // namespace

Workload::Workload(const Case& problem)
    : Trial(problem), call_(problem.call()), probe_(random_probe(call_.c.cols)) {
  const Call shapes = call_;
  const bool maps_a = problem.storage == Storage::mapped_a;
  const Matrix a = allocate(shapes.a, maps_a ? mapped_file : from_malloc);
  const Matrix c =
      allocate(shapes.c, problem.storage == Storage::new_c ? small_pages : from_malloc);
  const Matrix b = shapes.b == shapes.a ? a : shapes.b == shapes.c ? c : allocate(shapes.b);
  call_ = {{shapes.kernel, a, b, c}, shapes.routine};
  problem.routine == &blas::trsm ? fill_well_conditioned(a) : fill_randomly(a, seed_a);
  if (has_side(shapes.kernel.operation)) spoil_unreferenced(shapes.kernel.uplo, a);
  if (maps_a) make_read_only(a.data, a.value_bytes());
  if (b != a && b != c) {
    problem.routine == &blas::gemmt ? fill_with_mirror_image(shapes.kernel, a, b)
                                    : fill_randomly(b, seed_b);
  }

  if (reads_output()) reset_output();
  expected_ = problem.routine == &blas::trsm ? times_c(probe_) : times_product(probe_);
  if (shapes.kernel.beta != 0.0) expected_ = plus(expected_, shapes.kernel.beta, times_c(probe_));
}

Matrix Workload::allocate(ConstMatrix shape, Buffer (*source)(Index bytes)) {
  return shape.at(memory_.emplace_back(source(shape.value_bytes())).get());
}

Vector Workload::times_c(const Vector& x) const {
  return call_.routine->fills_triangle ? times_structured(call_.kernel, call_.c, x)
                                       : times(Op::none, call_.c, x);
}

/// The routine's product, without alpha. That of TRSM is taken to be op(A) times the solution.
Vector Workload::times_product(const Vector& x) const {
  const Kernel& kernel = call_.kernel;
  const ConstMatrix &a = call_.a, &b = call_.b;
  if (has_side(kernel.operation)) {
    return kernel.side == Side::left ? times_structured(kernel, a, times(Op::none, b, x))
                                     : times(Op::none, b, times_structured(kernel, a, x));
  }
  if (kernel.operation == Operation::gemm) return times(kernel.op_a, a, times(kernel.op_b, b, x));

  const Op mirrored = kernel.op_a == Op::none ? mirror_op(kernel.operation) : Op::none;
  const Vector term = times(kernel.op_a, a, times(mirrored, b, x));
  return b == a ? term : plus(term, 1, times(kernel.op_a, b, times(mirrored, a, x)));
}

void Workload::reset_output() {
  if (reads_output()) return fill_randomly(call_.c, seed_c);
  if (problem().storage == Storage::new_c) {
    return renew_small_pages(call_.c.data, call_.c.value_bytes());
  }
  fill(call_.c, [](Index /*position*/) { return std::numeric_limits<double>::quiet_NaN(); });
}

void Workload::call_through(void* function) const {
  call_.with_arguments([function](auto... arguments) { call_fortran(function, arguments...); });
}

bool Workload::output_is_right() const {
  const bool is_solve = call_.routine == &blas::trsm;
  const auto n = static_cast<double>(call_.c.cols);
  const auto k = static_cast<double>(call_.depth());
  const double epsilon = with_element_type(problem().precision, [](auto zero) -> double {
    return std::numeric_limits<decltype(std::real(zero))>::epsilon();
  });
  // Rounding errors add up like a random walk, in the product and in the check alike.
  const double rounding =
      epsilon * std::sqrt(k) + std::numeric_limits<double>::epsilon() * std::sqrt(n + k);
  const double element = is_solve ? 2 : std::sqrt(k) + std::abs(call_.kernel.beta);
  const double tolerance = 4 * rounding * std::sqrt(n) * element;

  return std::ranges::equal(is_solve ? times_product(probe_) : times_c(probe_), expected_,
                            [=](Scalar got, Scalar want) {
                              return std::abs(got - want) <= tolerance;  // False for a NaN.
                            });
}

}  // namespace tileblas::bench
