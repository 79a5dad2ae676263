// From a launch to the arguments of a kernel that is the same code on a CPU and a GPU.
#pragma once

#include <optional>

#include "runtime/kernel.hpp"
#include "runtime/portable/element_args.hpp"

namespace tileblas {

inline portable::Array array_of(ConstMatrix x) {
  return {const_cast<std::byte*>(x.data),
          x.rows,
          x.cols,
          x.ld,
          static_cast<int>(element_bytes(real_part(x.precision))),
          is_complex(x.precision) ? 2 : 1};
}

/// The operands of a launch, for a kernel that needs no `kind`.
inline portable::ElementArgs operands_of(const Launch& launch) {
  const Kernel& kernel = launch.kernel;
  return {.a = array_of(launch.a),
          .b = array_of(launch.b),
          .c = array_of(launch.c),
          .values = array_of(launch.values),
          .alpha = {kernel.alpha.real(), kernel.alpha.imag()},
          .is_upper = kernel.uplo == Uplo::upper,
          .is_left = kernel.side == Side::left,
          .has_unit_diagonal = kernel.diag == Diag::unit,
          .transposes = kernel.op_a != Op::none,
          .conjugates = kernel.op_a == Op::adjoint};
}

/// Nothing if the launch is of another kind of kernel.
inline std::optional<portable::ElementArgs> element_args_of(const Launch& launch) {
  using Kind = portable::ElementArgs::Kind;
  const auto args = [&](Kind kind) {
    portable::ElementArgs operands = operands_of(launch);
    operands.kind = kind;
    return operands;
  };
  switch (launch.kernel.operation) {
    case Operation::mirror: return args(Kind::mirror);
    case Operation::scale_rows: return args(Kind::scale_rows);
    case Operation::randomise: return args(Kind::randomise);
    case Operation::add_noise: return args(Kind::add_noise);
    case Operation::measure_columns: return args(Kind::measure_columns);
    case Operation::measure_rows: return args(Kind::measure_rows);
    case Operation::redo_trmm: return args(Kind::redo_trmm);
    case Operation::redo_inverse: return args(Kind::redo_inverse);
    case Operation::unfold: return args(Kind::unfold);
    case Operation::permute: return args(Kind::permute);
    case Operation::multiply_by_d: return args(Kind::multiply_by_d);
    case Operation::divide_by_d: return args(Kind::divide_by_d);
    default: return std::nullopt;
  }
}

}  // namespace tileblas
