#include "lapack/whole/balance.hpp"

#include <array>
#include <cmath>

namespace tileblas::lapack {

std::shared_ptr<const Balance> Balance::of(Steps& steps, const Call& call, Matrix a) {
  const auto balance = std::make_shared<Balance>();
  const auto judge = [=, cpu = steps.site().cpu_kernel](Matrix copy) -> std::optional<Refusal> {
    if (call.balancing.is_full) return balance->run_gebal(copy, cpu);
    return Refusal{"the solver would balance more than the call asks for"};
  };
  steps.add({a, judge, /*goes_back=*/true, [=] {
               balance->core = {0, a.rows};
               balance->scale.assign(a.rows, 1);
               return !balance->measure(call.a);
             }});
  return balance;
}

bool Balance::measure(ConstMatrix a) {
  const Index n = a.rows;
  // The squares of each row and column, without the diagonal.
  std::vector<double> rows(n), columns(n);
  diagonal.resize(n);
  one_norm = 0;
  with_element_type(a.precision, [&]<class T>(T /*zero*/) {
    using Wide = std::conditional_t<is_complex(precision_of<T>), Scalar, double>;
    for (Index j = 0; j < n; ++j) {
      const auto* const column = reinterpret_cast<const T*>(a.column(j));
      double squares = 0, sum = std::abs(diagonal[j] = column[j]);
      for (const Range part : {Range{0, j}, Range{j + 1, n}}) {
        for (Index i = part.first; i < part.end; ++i) {
          const double square = std::norm(Wide(column[i]));
          rows[i] += square;
          squares += square;
          sum += is_complex(precision_of<T>) ? std::sqrt(square) : std::abs(std::real(column[i]));
        }
      }
      columns[j] = squares;
      one_norm = std::max(one_norm, sum);
    }
  });

  bool is_balanced = true;
  double squares = 0;
  for (Index i = 0; i < n; ++i) {
    const double own = std::norm(diagonal[i]);
    const auto [less, more] = std::minmax(rows[i], columns[i]);
    is_balanced &= less > 0 && more + own < 4 * (less + own);
    squares += columns[i] + own;
  }
  frobenius_norm = std::sqrt(squares);
  return is_balanced;
}

std::optional<Refusal> Balance::run_gebal(Matrix a, CpuKernel cpu) {
  const Index n = a.rows;
  std::array<Note, 2> ends{};
  std::vector<double> room(n);
  const Matrix found{reinterpret_cast<std::byte*>(room.data()), real_part(a.precision), n, 1, n};
  cpu({.kernel = {Operation::gebal}, .c = a, .notes = ends, .values = found});
  core = {ends[0] - 1, ends[1]};
  bool are_moderate = true;
  for (Index i = 0; i < n; ++i) {
    scale[i] = real_at(found, i);
    are_moderate &= is_moderate(std::ilogb(scale[i]), Precision::d);
  }
  measure(a);
  if (!are_moderate) return Refusal{"balancing takes an extreme scale"};
  if (2 * core.size() < n)
    return Refusal{"most of the matrix is triangular, which the CPU solves at once"};
  return std::nullopt;
}

void Balance::undo(std::span<Scalar> vector) const {
  const auto swap = [&](Index i) { std::swap(vector[i], vector[std::llround(scale[i]) - 1]); };
  for (Index i = core.first; i < core.end; ++i) vector[i] *= scale[i];
  for (Index i = core.first - 1; i >= 0; --i) swap(i);
  for (Index i = core.end; i < std::ssize(vector); ++i) swap(i);
}

}  // namespace tileblas::lapack
