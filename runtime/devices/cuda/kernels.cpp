#include "runtime/devices/cuda/kernels.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "runtime/devices/cuda/cublas_call.hpp"
#include "runtime/devices/cuda/element_kernels.hpp"
#include "runtime/devices/cuda/lu_kernels.hpp"
#include "runtime/devices/cuda/trsm_kernel.hpp"
#include "runtime/element_launches.hpp"
#include "runtime/program.hpp"

namespace tileblas::cuda {
namespace {

// The environment can turn cuBLAS's other modes into TF32, or into an emulation with as few bits as
// it likes. The pedantic mode ignores it. That is free in single precision, but costs a seventh of
// the rate in double, so there it is kept for when the environment does ask.
cublasMath_t math_mode(Precision precision) {
  if (real_part(precision) == Precision::s) return CUBLAS_PEDANTIC_MATH;
  static const bool may_emulate = is_set("CUBLAS_EMULATE_DOUBLE_PRECISION");
  return may_emulate ? CUBLAS_PEDANTIC_MATH : CUBLAS_DEFAULT_MATH;
}

/// c = alpha * op_b(b) + beta * c. With beta = 0, c is not read.
void add_b_to_c(cublasHandle_t handle, const Launch& launch) {
  const ConstMatrix& b = launch.b;
  const Matrix& c = launch.c;
  with_element_type(c.precision, [&](auto zero) {
    alignas(16) const auto alpha = scalar_as<decltype(zero)>(launch.kernel.alpha);
    alignas(16) const auto beta = scalar_as<decltype(zero)>(launch.kernel.beta);
    check(call_family(TILEBLAS_FAMILY(cublas, geam, geam), c.precision, handle, launch.kernel.op_b,
                      Op::none, c.rows, c.cols, &alpha, b.data, b.ld, &beta, c.data, c.ld, c.data,
                      c.ld),
          "cublasGeam");
  });
}

Mask mask_of(const Kernel& kernel) {
  if (kernel.operation == Operation::set_diagonal) return {.has_ones = kernel.alpha == 1.0};
  const bool is_whole = kernel.operation == Operation::copy;
  return {.above = is_whole || kernel.uplo == Uplo::upper,
          .diagonal = true,
          .below = is_whole || kernel.uplo == Uplo::lower,
          .has_ones = kernel.diag == Diag::unit,
          .has_real_diagonal = kernel.has_real_diagonal};
}

}  // namespace

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::string_view(value) != "0";
}

Lane::Lane(const Context& context, cudaStream_t stream) : context_(context), stream_(stream) {
  cublasHandle_t raw = nullptr;
  check(TILEBLAS_NVIDIA(cublasCreate)(&raw), "cublasCreate");
  handle_ = Blas(raw, {&context});
  check(TILEBLAS_NVIDIA(cublasSetStream)(raw, stream), "cublasSetStream");
}

void Lane::run(const Launch& launch) {
  if (const auto args = element_args_of(launch))
    return check(queue_elements(stream_, *args), "an element kernel");
  switch (const Operation operation = launch.kernel.operation) {
    case Operation::copy:
    case Operation::copy_triangle:
    case Operation::set_diagonal:
      return check(
          set_elements(stream_, array_of(launch.b), array_of(launch.c), mask_of(launch.kernel)),
          "a copying kernel");
    case Operation::transpose: return add_b_to_c(handle_.get(), launch);
    case Operation::trsm: return solve(launch);
    case Operation::getrf: return factor_panel(launch.c, launch.notes.data());
    case Operation::swap_rows:
    case Operation::unswap_rows:
      if (!swap_scratch_) swap_scratch_ = allocate_on_device(context_, swap_scratch_bytes);
      return check(
          swap_rows(stream_, array_of(launch.c), launch.notes.data(), std::ssize(launch.notes),
                    operation == Operation::unswap_rows, swap_scratch_.get()),
          "a swapping kernel");
    default: return run_blas(launch);
  }
}

// A leaf updates only the rest of its block, since such thin products are bound by the memory.
void Lane::factor_panel(Matrix panel, Note* pivots) {
  constexpr int block_width = 4 * leaf_width;
  const auto part = [&](int top, Index bottom, int left, Index right) {
    return panel.block(top, left, bottom - top, right - left);
  };
  const auto update = [&](int first, int end, Index last_column) {
    if (end == panel.rows || end == last_column) return;
    run_blas({{.alpha = -1, .beta = 1},
              part(end, panel.rows, first, end),
              part(first, end, end, last_column),
              part(end, panel.rows, end, last_column)});
  };
  if (!leaf_scratch_) leaf_scratch_ = allocate_on_device(context_, leaf_scratch_bytes);
  const int order = static_cast<int>(std::min(panel.rows, panel.cols));
  for (int block = 0; block < order; block += block_width) {
    const int end = std::min(block + block_width, order);
    for (int first = block; first < end; first += leaf_width) {
      const int width = std::min(leaf_width, end - first);
      check(factor_leaf(stream_, {array_of(panel), first, width, end, pivots, leaf_scratch_.get()}),
            "a kernel of LU");
      update(first, first + width, end);
    }
    if (end == panel.cols) return;
    const Matrix u = part(block, end, end, panel.cols);
    solve({{.operation = Operation::trsm, .uplo = Uplo::lower, .diag = Diag::unit},
           part(block, end, block, end),
           u,
           u});
    update(block, end, panel.cols);
  }
}

void Lane::run_blas(const Launch& launch) {
  cublasHandle_t handle = handle_.get();
  check(TILEBLAS_NVIDIA(cublasSetMathMode)(handle, math_mode(launch.c.precision)),
        "cublasSetMathMode");
  const auto families =
      Overloads{TILEBLAS_CASE(cublas, gemv, gemv),
                [](OperationTag<Operation::symv>) { return TILEBLAS_FAMILY(cublas, symv, hemv); },
                TILEBLAS_CASE(cublas, symv, hemv), TILEBLAS_CASE(cublas, trsv, trsv)};
  const auto run_level_2 = [&](auto operation, auto... arguments) {
    check(call_family(families(operation), launch.c.precision, handle, arguments...),
          "a cuBLAS kernel");
  };
  if (with_level_2_arguments(launch, run_level_2)) return;
  check(call_routine(TILEBLAS_FAMILIES(cublas), handle, launch), "a cuBLAS kernel");
}

void Lane::solve(Launch launch) {
  if (launch.b != launch.c) add_b_to_c(handle_.get(), launch);
  launch.kernel.alpha = 1;
  launch.b = launch.c;
  solve_in_halves(launch);
}

// GEMM is the faster kernel, so it gets all but the smallest triangles.
void Lane::solve_in_halves(const Launch& whole) {
  if (whole.a.rows <= largest_triangle) {
    if (!has_own_kernels) return run_blas(whole);
    return check(solve_triangle(stream_, TriangularSystem(operands_of(whole))), "a kernel of TRSM");
  }
  const Kernel& kernel = whole.kernel;
  const bool is_left = kernel.side == Side::left;
  const Index order = whole.a.rows, half = round_up(order / 2, largest_triangle);
  Range first{0, half}, second{half, order};
  if (begins_with_last_unknown(operands_of(whole))) std::swap(first, second);
  const auto part = [&](Range range) {
    return is_left ? whole.c.block(range.first, 0, range.size(), whole.c.cols)
                   : whole.c.block(0, range.first, whole.c.rows, range.size());
  };
  const auto solve_half = [&](Range range) {
    solve_in_halves({kernel, whole.a.block(range.first, range.first, range.size(), range.size()),
                     part(range), part(range)});
  };
  const ConstMatrix corner = kernel.uplo == Uplo::lower
                                 ? whole.a.block(half, 0, order - half, half)
                                 : whole.a.block(0, half, half, order - half);
  solve_half(first);
  run_blas(
      is_left
          ? Launch{{.op_a = kernel.op_a, .alpha = -1, .beta = 1}, corner, part(first), part(second)}
          : Launch{
                {.op_b = kernel.op_a, .alpha = -1, .beta = 1}, part(first), corner, part(second)});
  solve_half(second);
}

}  // namespace tileblas::cuda
