#include "blas/call.hpp"

#include "frontend/loader/loader.hpp"

namespace tileblas::blas {

double Call::input_bytes() const {
  const auto of = [](ConstMatrix x) { return static_cast<double>(x.value_bytes()); };
  return of(a) / (has_side(kernel.operation) ? 2 : 1) + (b == a ? 0 : of(b));
}

bool Call::operands_exist() const {
  return is_valid() && ends_in_mapped_memory(c) &&
         (!has_products() || (ends_in_mapped_memory(a) && ends_in_mapped_memory(b)));
}

TiledStage Call::stage() const {
  return {.size = describe().shape().size(),
          .cut = [call = *this](TileSizes sizes) { return call.routine->cut(call, sizes); },
          .depth = has_side(kernel.operation) ? a.rows : depth()};
}

std::string CallDescription::flags() const {
  std::string letters;
  const auto note = [&](auto argument) {
    if constexpr (std::is_enum_v<decltype(argument)>) letters += letter(argument);
  };
  call_.with_arguments([&](auto... arguments) { (note(arguments), ...); });
  return letters;
}

// An output that is overwritten is also an input, and so counts twice.
double CallDescription::bytes() const {
  const auto output = static_cast<double>(call_.c.value_bytes());
  return call_.input_bytes() + output / (call_.routine->fills_triangle ? 2 : 1);
}

bool CallDescription::output_overlaps_input() const {
  return overlap(call_.a, call_.c) ||
         (!is_triangular(call_.kernel.operation) && overlap(call_.b, call_.c));
}

bool CallDescription::is_thin() const {
  const Operation operation = call_.kernel.operation;
  if (call_.routine->fills_triangle || is_triangular(operation)) return false;
  const bool is_on_right =
      operation == Operation::gemm ? reads_more_of_b() : call_.kernel.side == Side::right;
  return ThinStage::suits(reads_more_of_b() ? call_.b : call_.a,
                          is_on_right ? call_.c.rows : call_.c.cols);
}

ThinStage CallDescription::thin_stage() const {
  const Kernel& kernel = call_.kernel;
  const Vectors c = Vectors::of(call_.c);
  if (!reads_more_of_b()) {
    Kernel with_a = kernel;
    with_a.op_b = Op::none;
    return {call_.a, {with_a}, Vectors::of(call_.b, kernel.op_b), c, kernel.beta};
  }
  const Kernel with_b{.op_a = kernel.op_b, .side = Side::right, .alpha = kernel.alpha};
  return {call_.b, {with_b}, Vectors::of(call_.a, kernel.op_a), c, kernel.beta};
}

}  // namespace tileblas::blas
