#include "lapack/whole/call.hpp"

#include <cmath>

#include "frontend/loader/loader.hpp"
#include "lapack/whole/steps.hpp"
#include "runtime/staging/host_copy.hpp"

namespace tileblas::lapack::whole {

bool Call::operands_exist() const {
  return bad_argument == 0 && ends_in_mapped_memory(a) && ends_in_mapped_memory(b);
}

bool Call::solves_with_zero_matrix() const {
  if (&routine->family != &least_squares_by_qr && &routine->family != &least_squares_by_svd)
    return false;
  for (Index j = 0; j < a.cols; ++j) {
    if (greatest_exponent(a.block(0, j, a.rows, 1)) != exponent_of_zero) return false;
  }
  return true;
}

void Call::report_success() const {
  info.set(0, 0);
  work.report(a.precision);
  real_work.report(real_part(a.precision));
  if (integer_work.data != nullptr)
    Integers{integer_work.data, info.are_wide}.set(0, integer_work.size);
}

WholeTask Call::lay_out(std::byte* device_memory) const {
  Steps steps(device_memory, a.precision);
  routine->family.add_steps(steps, *this);
  WholeTask task = steps.finish();
  task.report_success = [call = *this] { call.report_success(); };
  return task;
}

Shape CallDescription::shape() const {
  const Matrix& written = &call_.routine->family == &applying_q ? call_.b : call_.a;
  return {written.rows, written.cols, call_.values.rows};
}

double CallDescription::bytes() const {
  const auto of = [](ConstMatrix x) {
    return static_cast<double>(x.column_bytes()) * static_cast<double>(x.cols);
  };
  const Family* const family = &call_.routine->family;
  const bool a_returns = family == &qr || family == &forming_q || family == &least_squares_by_qr;
  return (a_returns ? 2 : 1) * of(call_.a) + 2 * of(call_.b) + of(call_.vectors) +
         of(call_.right_vectors);
}

SerialWork CallDescription::serial_work() const {
  const Cost cost = call_.routine->family.cost(call_);
  const auto columns = static_cast<double>(call_.values.rows);
  return {.cpu_bytes = std::min(cost.passes, columns) * static_cast<double>(call_.a.value_bytes()),
          .kernels = cost.kernels_per_column * columns,
          .solver_flops = (is_complex(precision()) ? 8 : 2) * cost.products_on_card};
}

// Inf, NaN and extreme scales are found on the way to the device.
bool CallDescription::is_supported() const {
  const Matrix &a = call_.a, &b = call_.b;
  return !call_.solves_with_zero_matrix() &&
         std::max({a.rows, a.cols, b.rows, b.cols}) < std::numeric_limits<Note>::max() / 2 &&
         !std::isnan(call_.rcond) &&
         !std::isunordered(call_.selection.above, call_.selection.at_most);
}

Problem CallDescription::problem() const {
  return {.size = shape().size(),
          .lay_out = [call = call_](std::byte* memory) { return call.lay_out(memory); },
          .moves_elements = true,
          .needs_solver = true};
}

}  // namespace tileblas::lapack::whole
