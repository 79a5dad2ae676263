#include "blas/level2.hpp"

#include "blas/stand_in.hpp"
#include "frontend/cpu_library/cpu_kernel.hpp"
#include "frontend/loader/loader.hpp"

namespace tileblas::blas {

bool VectorCall::operands_exist() const {
  return is_valid() && ends_in_mapped_memory(y.as_row(a.precision)) &&
         (!has_products() ||
          (ends_in_mapped_memory(a) && ends_in_mapped_memory(x.as_row(a.precision))));
}

bool VectorCall::has_the_effect_of(const VectorCall& other) const {
  return a == other.a && x.increment == other.x.increment && y.increment == other.y.increment;
}

// conj(A) * x = conj(A * conj(x))
ThinStage VectorCall::stage() const {
  const auto column = [this](Strided vector) {
    const ConstMatrix first =
        vector.as_row(a.precision).block(0, vector.increment < 0 ? vector.size - 1 : 0, 1, 1);
    return Vectors{const_cast<std::byte*>(first.data),
                   a.precision,
                   vector.size,
                   1,
                   vector.increment,
                   0,
                   conjugates_a};
  };
  ThinStage stage{.a = a, .x = column(x), .y = column(y), .beta = kernel.beta};
  if (kernel.alpha == 0.0) return stage;
  stage.kernels = {kernel};
  if (conjugates_a) stage.kernels.front().alpha = std::conj(kernel.alpha);
  return stage;
}

std::string VectorCallDescription::flags() const {
  const Kernel& kernel = call_.kernel;
  if (kernel.operation == Operation::gemm) return {letter(kernel.op_a)};
  if (!is_triangular(kernel.operation)) return {letter(kernel.uplo)};
  return {letter(kernel.uplo), letter(kernel.op_a), letter(kernel.diag)};
}

bool VectorCallDescription::output_overlaps_input() const {
  const ConstMatrix y = call_.y.as_row(precision());
  return overlap(call_.a, y) ||
         (!is_triangular(call_.kernel.operation) && overlap(call_.x.as_row(precision()), y));
}

bool VectorCallDescription::is_supported() const {
  const Kernel& kernel = call_.kernel;
  const bool divides = is_triangular(kernel.operation) && kernel.diag == Diag::non_unit;
  return is_thin() && (!divides || has_normal_diagonal(call_.a));
}

void stand_in_for(const char* name, const VectorCall& call) noexcept {
  if (!call.is_valid()) return report_illegal_value(name, call.flags_are_valid);
  if (call.a.rows > 0 && call.a.cols > 0) run_on_this_thread(name, call.describe());
}

}  // namespace tileblas::blas
