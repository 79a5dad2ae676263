#include "lapack/programs/block_reflector.hpp"

namespace tileblas::lapack {

BlockReflector::BlockReflector(ConstMatrix strip, Range on, Scratch scratch, Launches& launches)
    : on_(on),
      top_(scratch.top.block(0, 0, on.size(), on.size())),
      rest_(strip.block(on.end, 0, strip.rows - on.end, on.size())),
      sums_(scratch.sums),
      adjoint_(is_complex(strip.precision) ? Op::adjoint : Op::transpose),
      launches_(launches) {
  launches.add(
      {.kernel = {.operation = Operation::copy_triangle, .uplo = Uplo::lower, .diag = Diag::unit},
       .b = strip.block(on.first, 0, on.size(), on.size()),
       .c = top_});
}

// T = (I + D * U)^-1 * D, where D is diag(tau), and U is the part of V' * V above the diagonal.
void BlockReflector::form(Matrix tau, Matrix t, Matrix squares) const {
  const Index width = on_.size();
  const Matrix gram = sums_.block(0, 0, width, width);
  const Operation rank_k = is_complex(t.precision) ? Operation::herk : Operation::syrk;
  t = t.block(0, 0, width, width);
  launches_.add({{.op_a = adjoint_}, top_, top_, gram});
  if (rest_.rows > 0)
    launches_.add({{.operation = rank_k, .op_a = adjoint_, .beta = 1}, rest_, rest_, gram});
  launches_.add(copy({gram.data, gram.precision, 1, width, gram.ld + 1}, squares));
  launches_.add(set_diagonal(1, t));
  for (const Matrix x : {gram, t})
    launches_.add({.kernel = {Operation::scale_rows}, .c = x, .values = tau.block(0, 0, width, 1)});
  launches_.add(solve(Side::left, {Uplo::upper, Op::none, Diag::unit}, gram, t));
}

void BlockReflector::apply(Side side, Op op, ConstMatrix t, Matrix c) const {
  const bool is_left = side == Side::left;
  const Index width = on_.size();
  const Matrix sums = is_left ? sums_.block(0, 0, width, c.cols) : sums_.block(0, 0, c.rows, width);
  const auto along = [&](Index first, Index length) {
    return is_left ? c.block(first, 0, length, c.cols) : c.block(0, first, c.rows, length);
  };
  const std::array<std::pair<ConstMatrix, Matrix>, 2> parts{
      {{top_, along(on_.first, width)}, {rest_, along(on_.end, rest_.rows)}}};

  // sums = op(T) * V' * c, or c * V * op(T)
  for (double beta = 0; const auto& [v, part] : parts) {
    if (v.rows == 0) continue;
    launches_.add(is_left ? Launch{{.op_a = adjoint_, .beta = beta}, v, part, sums}
                          : Launch{{.beta = beta}, part, v, sums});
    beta = 1;
  }
  launches_.add(multiply(side, {Uplo::upper, op == Op::none ? op : adjoint_}, 1,
                         t.block(0, 0, width, width), sums, sums));
  for (const auto& [v, part] : parts) {
    launches_.add(is_left ? subtract_product(Op::none, v, sums, part)
                          : Launch{{.op_b = adjoint_, .alpha = -1, .beta = 1}, sums, v, part});
  }
}

}  // namespace tileblas::lapack
