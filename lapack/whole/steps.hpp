#pragma once

#include "lapack/call.hpp"
#include "runtime/whole_task.hpp"

namespace tileblas::lapack {

/// Writes a whole task down, step by step. Nothing runs yet: the matrices that it gives are places
/// in the device's memory, and each is kept for the whole task.
class Steps {
 public:
  Steps(Site site, Precision precision);

  const Site& site() const { return site_; }

  /// With undefined values.
  Matrix matrix(Index rows, Index cols) { return allocate(precision_, rows, cols); }
  Matrix reals(Index count) { return allocate(real_part(precision_), count, 1); }
  Matrix doubles(Index count) { return allocate(Precision::d, count, 1); }
  Matrix notes(Index count) { return allocate(Precision::s, count, 1); }
  Matrix identity(Index rows, Index cols);

  Matrix upload(ConstMatrix from);
  void upload(ConstMatrix from, Matrix to);
  /// The triangle of a Hermitian or a symmetric matrix, with zeros beside it.
  Matrix upload_triangle(ConstMatrix from, Uplo uplo, bool is_hermitian = true);
  /// Only what lies below the diagonal.
  void upload_reflectors(ConstMatrix from, Matrix to);

  /// A solver's kernel brings its check with it.
  void run(Launch launch);
  void add(WholeTask::Inspection inspection) { task_.steps.emplace_back(std::move(inspection)); }
  void inspect(Matrix x, WholeTask::Inspection::Judge judge);
  /// The same, where the device gets what the judge leaves in x.
  void edit(Matrix x, WholeTask::Inspection::Judge judge);

  void clear(Matrix x) {
    run({.kernel = {.operation = Operation::set_diagonal, .alpha = 0}, .c = x});
  }
  void copy(ConstMatrix from, Matrix to) { run({.kernel = {Operation::copy}, .b = from, .c = to}); }
  Matrix copy(ConstMatrix x);
  Matrix adjoint(ConstMatrix x);
  /// to = op(a) * b
  void multiply(Op op, ConstMatrix a, ConstMatrix b, Matrix to);
  Matrix product(Op op, ConstMatrix a, ConstMatrix b);
  /// Multiplies row i of x by op(factor i).
  void scale_rows(Matrix x, Matrix factors, Op op = Op::none);
  /// Fills the other triangle of a Hermitian matrix.
  void mirror(Matrix x, Uplo uplo) {
    run({.kernel = {.operation = Operation::mirror, .op_a = Op::adjoint, .uplo = uplo}, .c = x});
  }

  /// Results are written in the order in which they are named.
  void download(Matrix from, Matrix to, std::optional<Uplo> triangle = {});
  void download(Matrix from, std::function<void(ConstMatrix)> write);

  WholeTask finish() { return std::move(task_); }

 private:
  Matrix allocate(Precision precision, Index rows, Index cols);

  Site site_;
  Precision precision_;
  WholeTask task_;
  std::span<Note> info_;
};

/// The call as the whole task that `add_steps` writes down.
Stage stage_of(const Call& call, void (*add_steps)(Steps& steps, const Call& call));

/// Copies a result into the caller's array, on several cores if it is large.
void write(ConstMatrix result, Matrix to, std::optional<Uplo> triangle = {}) noexcept;

inline std::span<Note> notes_in(ConstMatrix column) {
  return {reinterpret_cast<Note*>(const_cast<std::byte*>(column.data)),
          static_cast<std::size_t>(column.rows)};
}

Scalar scalar_at(ConstMatrix x, Index i, Index j = 0);
/// Element i of a column of reals.
double real_at(ConstMatrix column, Index i);
void set_real_at(Matrix column, Index i, double value);

}  // namespace tileblas::lapack
