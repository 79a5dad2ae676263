#include "lapack/whole/steps.hpp"

#include <utility>

#include "frontend/machine/in_parallel.hpp"
#include "lapack/whole/checks.hpp"
#include "runtime/staging/host_copy.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas::lapack {

Steps::Steps(Site site, Precision precision)
    : site_(site), precision_(precision), info_(notes_in(notes(1))) {}

Matrix Steps::allocate(Precision precision, Index rows, Index cols) {
  const Matrix x = device_layout({nullptr, precision, rows, cols}, site_.memory + task_.bytes);
  task_.bytes += round_up(x.pitch() * cols, slot_alignment);
  return x;
}

Matrix Steps::identity(Index rows, Index cols) {
  const Matrix x = matrix(rows, cols);
  run({.kernel = {Operation::set_diagonal}, .c = x});
  return x;
}

Matrix Steps::upload(ConstMatrix from) {
  const Matrix to = matrix(from.rows, from.cols);
  upload(from, to);
  return to;
}

void Steps::upload(ConstMatrix from, Matrix to) { task_.uploads.push_back({from, {to}}); }

Matrix Steps::upload_triangle(ConstMatrix from, Uplo uplo, bool is_hermitian) {
  const Matrix to = matrix(from.rows, from.cols);
  task_.uploads.push_back({from,
                           {.tile = to,
                            .triangle = uplo,
                            .has_real_diagonal = is_hermitian && is_complex(precision_)}});
  return to;
}

void Steps::upload_reflectors(ConstMatrix from, Matrix to) {
  task_.uploads.push_back({from, {.tile = to, .triangle = Uplo::lower, .diag = Diag::unit}});
}

void Steps::run(Launch launch) {
  if (launch.c.rows == 0 || launch.c.cols == 0) return;
  Kernel& kernel = launch.kernel;
  // Some real routines take only the real spelling.
  if (!is_complex(precision_)) {
    if (kernel.op_a == Op::adjoint) kernel.op_a = Op::transpose;
    if (kernel.operation == Operation::hemm) kernel.operation = Operation::symm;
  }
  if (!needs_solver(kernel.operation)) return task_.steps.push_back(launch);

  const std::function<void()> finish_check = begin_check(*this, launch);
  launch.notes = info_;
  task_.steps.emplace_back(launch);
  inspect(as_column(info_), [launch](ConstMatrix copy) -> std::optional<Refusal> {
    const Note info = notes_in(copy).front();
    if (info == 0) return std::nullopt;
    // Its factors are complete, so a stand-in goes on.
    if (launch.kernel.operation == Operation::sytrf && info > 0)
      return Refusal{"the matrix is singular"};
    // LAPACK numbers the minors of a pair's B after the n ways not to converge.
    return Refusal{.reason = "a matrix is not definite, or a solver did not converge",
                   .info = launch.kernel.operation == Operation::potrf ? launch.c.rows + info : 1};
  });
  finish_check();
}

void Steps::inspect(Matrix x, WholeTask::Inspection::Judge judge) { add({x, std::move(judge)}); }

void Steps::edit(Matrix x, WholeTask::Inspection::Judge judge) {
  add({x, std::move(judge), /*goes_back=*/true});
}

Matrix Steps::copy(ConstMatrix x) {
  const Matrix to = matrix(x.rows, x.cols);
  copy(x, to);
  return to;
}

Matrix Steps::adjoint(ConstMatrix x) {
  const Matrix to = matrix(x.cols, x.rows);
  run({.kernel = {.operation = Operation::transpose, .op_b = Op::adjoint}, .b = x, .c = to});
  return to;
}

void Steps::multiply(Op op, ConstMatrix a, ConstMatrix b, Matrix to) {
  run({{.operation = Operation::gemm, .op_a = op}, a, b, to});
}

Matrix Steps::product(Op op, ConstMatrix a, ConstMatrix b) {
  const Matrix to = matrix(op == Op::none ? a.rows : a.cols, b.cols);
  multiply(op, a, b, to);
  return to;
}

void Steps::scale_rows(Matrix x, Matrix factors, Op op) {
  run({.kernel = {Operation::scale_rows, op}, .c = x, .values = factors});
}

void Steps::download(Matrix from, Matrix to, std::optional<Uplo> triangle) {
  download(from, [=](ConstMatrix result) { write(result, to, triangle); });
}

void Steps::download(Matrix from, std::function<void(ConstMatrix)> write) {
  task_.results.push_back({from, std::move(write)});
}

Stage stage_of(const Call& call, void (*add_steps)(Steps& steps, const Call& call)) {
  const auto lay_out = [=](Site site) {
    Steps steps(site, call.a.precision);
    add_steps(steps, call);
    WholeTask task = steps.finish();
    task.report = [call](Index info) { call.report(info); };
    return task;
  };
  return WholeStage{call.describe().shape().size(), lay_out, !call.driver().in_tiles(call).empty()};
}

void write(ConstMatrix result, Matrix to, std::optional<Uplo> triangle) noexcept {
  // Threads that fault in the same page table would wait for each other.
  constexpr Index bytes_at_once = Index{4} << 20;
  const Index width = ceil_div(bytes_at_once, result.column_bytes());
  in_parallel(ceil_div(result.cols, width), bytes_at_once, [&](Index part) {
    const Index first = part * width;
    unpack(result.block(0, first, result.rows, std::min(width, result.cols - first)),
           {.tile = to, .triangle = triangle}, first);
  });
}

Scalar scalar_at(ConstMatrix x, Index i, Index j) {
  return with_element_type(x.precision, [&]<class T>(T /*zero*/) {
    return Scalar(reinterpret_cast<const T*>(x.column(j))[i]);
  });
}

double real_at(ConstMatrix column, Index i) {
  return column.precision == Precision::s ? reinterpret_cast<const float*>(column.data)[i]
                                          : reinterpret_cast<const double*>(column.data)[i];
}

void set_real_at(Matrix column, Index i, double value) {
  if (column.precision == Precision::s) {
    reinterpret_cast<float*>(column.data)[i] = static_cast<float>(value);
  } else {
    reinterpret_cast<double*>(column.data)[i] = value;
  }
}

}  // namespace tileblas::lapack
