#include "lapack/whole/ldl.hpp"

#include <memory>
#include <numeric>

namespace tileblas::lapack {

Ldl::Ldl(Steps& steps, Uplo uplo, ConstMatrix factors, Matrix pivots)
    : steps_(steps),
      uplo_(uplo),
      factors_(factors),
      l_(steps.copy(factors)),
      swaps_(steps.notes(factors.rows)) {
  // LAPACK negates both pivots of a block. With only the second so, each row knows its place.
  const auto swaps = std::make_shared<std::vector<Note>>();
  steps.inspect(pivots, [=](ConstMatrix copy) -> std::optional<Refusal> {
    const std::span<const Note> given = notes_in(copy);
    swaps->resize(copy.rows);
    std::iota(swaps->begin(), swaps->end(), 1);
    const auto note = [&](Index /*first*/, Index last) { (*swaps)[last] = given[last]; };
    if (for_each_block(given, copy.rows, uplo, note)) return std::nullopt;
    return Refusal{"the pivots are not SYTRF's", /*is_failed_check=*/true};
  });
  steps.edit(swaps_, [=](Matrix copy) {
    std::ranges::copy(*swaps, notes_in(copy).begin());
    return std::optional<Refusal>();
  });
  run(Operation::unfold, Op::none, {}, l_);
}

void Ldl::multiply(Matrix x) const {
  using enum Operation;
  run(permute, Op::transpose, {}, x);
  run(trmm, Op::transpose, l_, x);
  run(multiply_by_d, Op::none, factors_, x);
  run(trmm, Op::none, l_, x);
  run(permute, Op::none, {}, x);
}

void Ldl::solve(Matrix x) const {
  run(Operation::permute, Op::transpose, {}, x);
  solve_without_pivots(x);
  run(Operation::permute, Op::none, {}, x);
}

void Ldl::solve_without_pivots(Matrix x) const {
  const Operation substitute = x.cols == 1 ? Operation::trsv : Operation::trsm;
  run(substitute, Op::none, l_, x);
  run(Operation::divide_by_d, Op::none, factors_, x);
  run(substitute, Op::transpose, l_, x);
}

void Ldl::run(Operation operation, Op op, ConstMatrix a, Matrix x) const {
  steps_.run({.kernel = {.operation = operation, .op_a = op, .uplo = uplo_, .diag = Diag::unit},
              .a = a,
              .b = x,
              .c = x,
              .values = swaps_});
}

}  // namespace tileblas::lapack
