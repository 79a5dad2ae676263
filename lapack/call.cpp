#include "lapack/call.hpp"

#include "frontend/loader/loader.hpp"
#include "runtime/support/log.hpp"

namespace tileblas::lapack {

Shape shape_of_solver(const Call& call) {
  const Matrix& a = call.a;
  return {a.rows, (call.driver().writes_a ? a.cols : 0) + call.b.cols, std::min(a.rows, a.cols)};
}

Shape shape_of_decomposition(const Call& call) {
  return {call.a.rows, call.a.cols, call.values.rows};
}

bool Call::operands_exist() const {
  return bad_argument == 0 && ends_in_mapped_memory(a) && ends_in_mapped_memory(b);
}

bool Call::is_in_range() const {
  for (Index i = 0; reads_pivots && i < a.rows; ++i) {
    if (pivots[i] < 1 || pivots[i] > a.rows) return false;
  }
  return longest_side() <= std::numeric_limits<Note>::max() &&
         !std::isunordered(selection.above, selection.at_most);
}

void Call::report(Index status) const {
  if (info.data == nullptr && status != 0)
    log::die("cannot compute d", routine->name, "_ for this matrix without R's own library");
  if (info.data != nullptr) info.set(0, status);
  work.report(a.precision);
  real_work.report(real_part(a.precision));
  if (integer_work.data != nullptr)
    Integers{integer_work.data, info.are_wide}.set(0, integer_work.size);
}

double CallDescription::bytes() const {
  const auto of = [](ConstMatrix x) {
    return static_cast<double>(x.column_bytes()) * static_cast<double>(x.cols);
  };
  const Driver& driver = call_.driver();
  return (driver.writes_a ? 2 : 1) * of(call_.a) * driver.triangles / 2 + 2 * of(call_.b) +
         of(call_.vectors) + of(call_.right_vectors);
}

SerialWork CallDescription::serial_work() const {
  const Cost cost = call_.driver().cost(call_);
  const auto columns = static_cast<double>(shape().k);
  return {.cpu_bytes = std::min(cost.passes, columns) * static_cast<double>(call_.a.value_bytes()),
          .columns = cost.has_panels ? columns : 0,
          .kernels = cost.kernels_per_column * columns,
          .solver_flops = (call_.is_real() ? 2 : 8) * cost.solver_products,
          .slowdown_if_shared = cost.slowdown_if_shared};
}

bool CallDescription::suits_tiles() const {
  if (call_.driver().suits_tiles(call_)) return true;
  log::info(
      "leaving the call to the CPU library, since a column has an Inf, a NaN or an extreme scale, "
      "or repeats another");
  return false;
}

ThinStage CallDescription::thin_stage() const {
  const Vectors b = Vectors::of(call_.b);
  ThinStage stage{call_.a, call_.driver().solves(call_), b, b};
  for (Index i = 0; call_.reads_pivots && i < call_.a.rows; ++i)
    stage.pivots.push_back(static_cast<Note>(call_.pivots[i]));
  stage.finish = [info = call_.info] { info.set(0, 0); };
  return stage;
}

}  // namespace tileblas::lapack
