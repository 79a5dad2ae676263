// QR as steps of a whole task, and least squares of full rank.
#include "lapack/whole/qr.hpp"

#include <cmath>
#include <string_view>

#include "frontend/machine/in_parallel.hpp"
#include "lapack/programs/householder.hpp"
#include "lapack/whole/checks.hpp"
#include "lapack/whole/columns.hpp"
#include "runtime/host_kernels.hpp"
#include "runtime/staging/host_copy.hpp"

namespace tileblas::lapack {
namespace {

/// GELS fails on an exact zero in R's diagonal, which the CPU may find where we have a rounding
/// error.
void refuse_if_singular(Steps& steps, const Qr& qr) {
  const Matrix r = qr.copy_r(steps);
  const Columns columns(steps, r.cols);
  columns.measure(r);
  columns.inspect([share = share_that_may_be_zero(qr.factors)](std::span<Column> all) {
    const auto depends_on_others = [=](const Column& column) {
      return std::abs(column.diagonal[0]) <= share * column.size;
    };
    const bool is_singular = std::ranges::any_of(all, depends_on_others);
    return is_singular ? std::optional(Refusal{"the matrix is singular"}) : std::nullopt;
  });
}

// The LQ factorisation of a wide matrix is the adjoint of its adjoint's QR factorisation.
void add_gels_steps(Steps& steps, const Call& call) {
  const Qr tall = Qr::of(steps, upload_as_tall(steps, call.a));
  refuse_if_singular(steps, tall);
  const Matrix b =
      upload_right_hand_sides(steps, call.b, call.op == Op::none ? call.a.rows : call.a.cols);
  const Matrix top = b.block(0, 0, tall.factors.cols, b.cols);
  const auto divide_by_r = [&](Op op) {
    steps.run({{.operation = Operation::trsm, .op_a = op}, tall.r(), top, top});
  };
  if (is_wide(call.a) != (call.op == Op::none)) {  // The least residual: R^-1 * Q' * b
    tall.apply_q(steps, Op::adjoint, b);
    divide_by_r(Op::none);
  } else {  // The least solution: Q * R^-H * b
    divide_by_r(Op::adjoint);
    tall.apply_q(steps, Op::none, b);
  }
  steps.download(is_wide(call.a) ? steps.adjoint(tall.factors) : tall.factors, call.a);
  steps.download(b, [=](ConstMatrix result) {
    call.info.set(0, first_zero_on_diagonal(call.a));
    if (call.info[0] == 0) write(result, call.b);
  });
}

void read_gels(Reader& in) {
  const Call& call = read_system(in.adjoint_or_not()).call;
  in.work(call.values.rows + std::max(call.values.rows, call.b.cols));
}

Stages gels_in_strips(const Call& call) {
  return call.op == Op::none && !is_wide(call.a) && has_strips(call)
             ? Stages{householder_stage(call, cut_gels)}
             : Stages();
}

/// Compares hashes, so a false alarm is possible, though very unlikely.
bool has_equal_columns(ConstMatrix a) {
  std::vector<std::size_t> hashes(a.cols);
  in_parallel(a.cols, a.column_bytes(), [&](Index j) {
    const std::string_view bytes(reinterpret_cast<const char*>(a.column(j)), a.column_bytes());
    hashes[j] = std::hash<std::string_view>()(bytes);
  });
  std::ranges::sort(hashes);
  return std::ranges::adjacent_find(hashes) != hashes.end();
}

/// Strips overwrite A before R shows that it is singular. So a repeated column, for which the CPU
/// may find an exact zero, is looked for first. The top rows usually rule one out.
bool suits_gels_in_strips(const Call& call) {
  const ConstMatrix top = call.a.block(0, 0, std::min<Index>(call.a.rows, 512), call.a.cols);
  return !(has_equal_columns(top) && has_equal_columns(call.a)) && has_moderate_columns(call);
}

}  // namespace

Qr Qr::of(Steps& steps, Matrix x) {
  // cuSOLVER's reflectors lose their norms to underflow, where a column is tiny or is an exact
  // combination of others. Noise in the last bits prevents the second, and keeps every zero.
  const Columns columns(steps, x.cols);
  columns.measure(x);
  columns.edit([x](std::span<Column> all) {
    set_reach_of_noise(all);
    return refuse_extreme_columns(all, x.precision);
  });
  steps.run({.kernel = {.operation = Operation::add_noise, .uplo = Uplo::lower},
             .c = x,
             .values = columns.memory()});

  const Matrix tau = steps.matrix(std::min(x.rows, x.cols), 1);
  steps.run({.kernel = {Operation::geqrf}, .c = x, .values = tau});
  return {x, tau};
}

Matrix Qr::copy_r(Steps& steps) const {
  const Matrix copy = steps.matrix(factors.cols, factors.cols);
  steps.run({.kernel = {Operation::copy_triangle}, .b = r(), .c = copy});
  return copy;
}

void Qr::apply_q(Steps& steps, Op op, Matrix x, Side side) const {
  steps.run({.kernel = {.operation = Operation::ormqr, .op_a = op, .side = side},
             .a = factors,
             .c = x,
             .values = tau});
}

Matrix upload_as_tall(Steps& steps, ConstMatrix a) {
  return is_wide(a) ? steps.adjoint(steps.upload(a)) : steps.upload(a);
}

Matrix upload_right_hand_sides(Steps& steps, ConstMatrix b, Index rows) {
  const Matrix to = steps.matrix(b.rows, b.cols);
  steps.upload(b.block(0, 0, rows, b.cols), to.block(0, 0, rows, b.cols));
  steps.clear(to.block(rows, 0, b.rows - rows, b.cols));
  return to;
}

Reader& read_system(Reader& in) {
  Call& call = in.sizes().call;
  call.b.rows = std::max(call.a.rows, call.a.cols);
  return in.right_hand_sides().a().b();
}

bool has_nonzero_matrix(const Call& call) {
  for (Index j = 0; j < call.a.cols; ++j) {
    if (greatest_exponent(call.a.block(0, j, call.a.rows, 1)) != exponent_of_zero) return true;
  }
  return false;
}

bool clears_b_if_zero(const Call& call) {
  if (has_nonzero_matrix(call)) return !call.has_work;
  for (const Matrix& x : {call.b, call.values})
    set_elements({.kernel = {.operation = Operation::set_diagonal, .alpha = 0}, .c = x});
  return true;
}

constinit const Driver drivers::gels{.read = read_gels,
                                     .stages = in_turn<add_gels_steps>,
                                     .cost = qr_cost,
                                     .shape = shape_of_decomposition,
                                     .writes_a = true,
                                     .suits_a_device = has_nonzero_matrix,
                                     .returns_early = clears_b_if_zero,
                                     .in_tiles = gels_in_strips,
                                     .suits_tiles = suits_gels_in_strips};

}  // namespace tileblas::lapack
