#include "bench/workload.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace tileblas::bench {
namespace {

enum Seed : std::uint64_t { seed_a = 1, seed_b, seed_c, seed_probe };

/// Uniform in [-1, 1), with every bit of the mantissa random. A hash (SplitMix64's), so that any
/// thread can compute any element.
double uniform(Seed seed, Index position) {
  std::uint64_t x = ((seed << 56) + position) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>(static_cast<std::int64_t>(x ^ (x >> 31))) * 0x1p-63;
}

template <class Value>
void fill(Matrix dense, Value value_at) {
  with_element_type(dense.precision, [&](auto zero) {
    using Real = decltype(std::real(zero));
    auto* const reals = reinterpret_cast<Real*>(dense.data);
    in_parallel(dense.value_bytes() / Index{sizeof(Real)}, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) reals[i] = static_cast<Real>(value_at(i));
    });
  });
}

void fill_randomly(Matrix dense, Seed seed) {
  fill(dense, [seed](Index i) { return uniform(seed, i); });
}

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

/// A random triangle is hopelessly ill-conditioned, unless its diagonal outweighs the rest.
void fill_well_conditioned(Matrix a) {
  const double scale = 0.5 / std::sqrt(static_cast<double>(a.rows));
  fill(a, [scale](Index i) { return scale * uniform(seed_a, i); });
  with_element_type(a.precision, [&]<class T>(T /*zero*/) {
    for (Index i = 0; i < a.rows; ++i) reinterpret_cast<T*>(a.column(i))[i] += T{1};
  });
}

/// NaNs, so that any use of the other triangle shows.
void spoil_unreferenced(Uplo uplo, Matrix a) {
  in_parallel(a.cols, [&](Index begin, Index end) {
    for (Index j = begin; j < end; ++j) {
      const Matrix part =
          uplo == Uplo::upper ? a.block(j + 1, j, a.rows - j - 1, 1) : a.block(0, j, j, 1);
      std::memset(part.data, 0xff, part.column_bytes());
    }
  });
}

}  // namespace

Workload::Workload(const Case& problem)
    : problem_(problem), call_(problem.call()), probe_(call_.c.cols) {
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
  // Weights from 1/2 to 1 in size, so that no column counts for little.
  for (Index j = 0; j < c.cols; ++j) {
    const double u = uniform(seed_probe, j);
    probe_[j] = (u + std::copysign(1.0, u)) / 2;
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
  if (problem_.storage == Storage::new_c) {
    return renew_small_pages(call_.c.data, call_.c.value_bytes());
  }
  fill(call_.c, [](Index /*position*/) { return std::numeric_limits<double>::quiet_NaN(); });
}

bool Workload::output_is_right() const {
  const bool is_solve = call_.routine == &blas::trsm;
  const auto n = static_cast<double>(call_.c.cols);
  const auto k = static_cast<double>(call_.depth());
  const double epsilon = with_element_type(problem_.precision, [](auto zero) -> double {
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
