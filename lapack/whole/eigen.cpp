// Symmetric and Hermitian eigenproblems. Every driver computes all the eigenvalues by divide and
// conquer, and their vectors for the check, since the reduction to a tridiagonal matrix takes
// nearly all of a card's time.
#include <memory>

#include "lapack/whole/eigen_arguments.hpp"
#include "lapack/whole/spectrum.hpp"

namespace tileblas::lapack {
namespace {

/// The Cholesky factor of the definite matrix of a pair: B = L * L'.
class Factor {
 public:
  Factor(Steps& steps, const Call& call)
      : steps_(steps), uplo_(call.uplo), stored_(steps.upload_triangle(call.b, call.uplo)) {
    steps.run({.kernel = {.operation = Operation::potrf, .uplo = uplo_}, .c = stored_});
    steps.download(stored_, call.b, uplo_);
  }

  /// Multiplies x by op(L), or divides it, on that side.
  void apply(Operation operation, Side side, Op op, Matrix x) const {
    const Op on_stored = (op == Op::none) == (uplo_ == Uplo::lower) ? Op::none : Op::adjoint;
    steps_.run(
        {{.operation = operation, .op_a = on_stored, .side = side, .uplo = uplo_}, stored_, x, x});
  }

 private:
  Steps& steps_;
  Uplo uplo_;
  Matrix stored_;
};

/// Replaces A with a matrix that has the pair's eigenvalues.
void reduce_pair(Steps& steps, const Call& call, const Factor& factor, Matrix a) {
  using enum Operation;
  if (call.pair_type == 1) {  // L^-1 * A * L^-H
    factor.apply(trsm, Side::left, Op::none, a);
    factor.apply(trsm, Side::right, Op::adjoint, a);
  } else {  // L' * A * L
    factor.apply(trmm, Side::left, Op::adjoint, a);
    factor.apply(trmm, Side::right, Op::none, a);
  }
  steps.mirror(a, call.uplo);
}

/// Which of some ascending values lie in the selection's interval.
Range within(const Selection& selection, ConstMatrix values) {
  const auto up_to = [&](double bound) {
    Index count = 0;
    while (count < values.rows && real_at(values, count) <= bound) ++count;
    return count;
  };
  return {up_to(selection.above), up_to(selection.at_most)};
}

void write_vectors(const Call& call, ConstMatrix vectors) {
  write(vectors, call.vectors);
  for (Index j = 0; j < vectors.cols; ++j) {
    if (call.failures.data != nullptr) call.failures.set(j, 0);
    // Programs give no room for the supports unless they want every vector. Ours are rows 1 to n.
    if (call.supports.data != nullptr && call.selection.places.size() == call.a.rows) {
      call.supports.set(2 * j, 1);
      call.supports.set(2 * j + 1, vectors.rows);
    }
  }
}

void add_eigen_steps(Steps& steps, const Call& call) {
  const Index n = call.a.rows;
  const Range places = call.selection.places;
  const Matrix a = steps.upload_triangle(call.a, call.uplo);
  const Matrix values = steps.reals(n);
  steps.mirror(a, call.uplo);
  std::optional<Factor> factor;
  if (call.pair_type != 0) reduce_pair(steps, call, factor.emplace(steps, call), a);
  Spectrum(steps, a, call.tolerance)
      .solve(
          a,
          {.kernel = {.operation = Operation::syevd, .uplo = call.uplo}, .c = a, .values = values});

  const auto found = std::make_shared<Range>();
  steps.download(values.block(places.first, 0, places.size(), 1), [=](ConstMatrix result) {
    *found = within(call.selection, result);
    if (call.found.data != nullptr) call.found.set(0, found->size());
    if (found->size() > 0) write(result.block(found->first, 0, found->size(), 1), call.values);
  });
  if (call.vectors.rows == 0) return;

  const Matrix vectors = a.block(0, places.first, n, places.size());
  if (factor) {  // L * y, or L^-H * y
    call.pair_type == 3 ? factor->apply(Operation::trmm, Side::left, Op::none, vectors)
                        : factor->apply(Operation::trsm, Side::left, Op::adjoint, vectors);
  }
  steps.download(vectors, [=](ConstMatrix result) {
    write_vectors(call, result.block(0, found->first, n, found->size()));
  });
}

Cost eigen_cost(const Call& call) {
  const auto n = static_cast<double>(call.a.rows);
  const double vectors =
      call.vectors.rows > 0 ? static_cast<double>(call.selection.places.size()) / n : 0;
  const double for_pair = call.pair_type != 0 ? 2 + 1.5 * vectors : 0;
  return {.products = (2 + 5 * vectors + for_pair) * n * n * n / 3,
          .passes = 40 + 40 * vectors,
          .kernels_per_column = 4,
          .solver_products = (7 + for_pair) * n * n * n / 3};
}

template <EigenMethod method, bool is_pair = false>
constexpr Driver eigensolver{.read = read_eigenproblem<method, is_pair>,
                             .stages = in_turn<add_eigen_steps>,
                             .cost = eigen_cost,
                             .shape = shape_of_decomposition};

}  // namespace

constinit const Driver drivers::syev = eigensolver<EigenMethod::qr_iteration>;
constinit const Driver drivers::syevd = eigensolver<EigenMethod::divide_and_conquer>;
constinit const Driver drivers::syevr = eigensolver<EigenMethod::mrrr>;
constinit const Driver drivers::syevx = eigensolver<EigenMethod::bisection>;
constinit const Driver drivers::sygv = eigensolver<EigenMethod::qr_iteration, true>;
constinit const Driver drivers::sygvd = eigensolver<EigenMethod::divide_and_conquer, true>;
constinit const Driver drivers::sygvx = eigensolver<EigenMethod::bisection, true>;

}  // namespace tileblas::lapack
