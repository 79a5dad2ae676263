// GEMV, SYMV, HEMV and TRSV. They gain only from a matrix that is kept on the devices.
#pragma once

#include "blas/decode.hpp"

namespace tileblas::blas {

class VectorCallDescription;

/// A vector as the BLAS passes it: with a negative increment, its last element comes first.
struct Strided {
  const void* data = nullptr;
  Index size = 0;
  Index increment = 1;

  /// Its elements in the order of their addresses, as one row.
  ConstMatrix as_row(Precision precision) const {
    return {static_cast<const std::byte*>(data), precision, 1, size, std::abs(increment)};
  }
};

/// A level-2 call with its ABI stripped away, as a kernel of level 3 from the left. For TRSV, y is
/// x.
struct VectorCall {
  const Routine* routine = &gemv;
  Kernel kernel;
  ConstMatrix a;
  Strided x;
  Strided y;
  bool conjugates_a = false;  ///< As a row-major call may need.
  bool flags_are_valid = true;

  bool is_valid() const {
    return flags_are_valid && a.rows >= 0 && a.cols >= 0 && a.ld >= std::max<Index>(a.rows, 1) &&
           x.increment != 0 && y.increment != 0;
  }
  bool has_products() const { return a.rows > 0 && a.cols > 0 && kernel.alpha != 0.0; }
  /// Whether it is valid, has products, and is below the least size that `auto` considers.
  bool is_tiny() const {
    constexpr Index longest = 1 << 21;
    return is_valid() && has_products() && std::max(a.rows, a.cols) < longest &&
           a.rows * a.cols < longest;
  }
  double flops() const {
    return (is_complex(a.precision) ? 4 : 1) * routine->flops * static_cast<double>(a.rows) *
           static_cast<double>(a.cols);
  }
  static bool counts() { return true; }
  const void* output() const { return y.data; }

  bool operands_exist() const;
  bool has_the_effect_of(const VectorCall& other) const;

  ThinStage stage() const;
  /// The description refers to this object.
  VectorCallDescription describe() const;
};

class VectorCallDescription final : public Description {
 public:
  explicit VectorCallDescription(const VectorCall& call) : call_(call) {}

  const PublicRoutine& routine() const override { return *call_.routine; }
  Precision precision() const override { return call_.a.precision; }
  Shape shape() const override { return {call_.y.size, 1, call_.x.size}; }
  std::string flags() const override;
  bool is_valid() const override { return call_.is_valid(); }
  bool has_work() const override { return call_.has_products(); }
  double flops() const override { return call_.flops(); }
  double bytes() const override { return static_cast<double>(call_.a.value_bytes()); }
  bool output_overlaps_input() const override;
  bool is_supported() const override;
  Stages stages() const override { return {thin_stage()}; }
  std::optional<ConstMatrix> largest_input() const override { return call_.a; }
  bool is_thin() const override { return ThinStage::suits(call_.a, 1); }
  ThinStage thin_stage() const override { return call_.stage(); }

 private:
  const VectorCall& call_;
};

inline VectorCallDescription VectorCall::describe() const { return VectorCallDescription(*this); }

/// Makes a call when no CPU library has the symbol `name`, with that library's level 3.
void stand_in_for(const char* name, const VectorCall& call) noexcept;

namespace decode {

/// `a` is as stored in columns, and `kernel` as the caller means it.
inline VectorCall vector_call(const Reader& in, Kernel kernel, ConstMatrix a, const void* x,
                              Index x_step, const void* y, Index y_step) {
  kernel.operation = in.operation();
  const bool conjugates =
      in.is_row_major() && (kernel.op_a == Op::adjoint || is_hermitian(kernel.operation));
  const bool is_symmetric = kernel.operation == Operation::symm || is_hermitian(kernel.operation);
  if (in.is_row_major() && !is_symmetric)
    kernel.op_a = kernel.op_a == Op::none ? Op::transpose : Op::none;
  const bool is_plain = kernel.op_a == Op::none;
  return {&in.routine(),
          kernel,
          a,
          {x, is_plain ? a.cols : a.rows, x_step},
          {y, is_plain ? a.rows : a.cols, y_step},
          conjugates,
          in.flags_are_valid()};
}

struct Gemv {
  static VectorCall decode(Reader in, auto trans, auto m, auto n, auto alpha, const void* a,
                           auto lda, const void* x, auto incx, auto beta, void* y, auto incy,
                           auto... /*lengths*/) {
    const Kernel kernel{.op_a = in.op(trans), .alpha = in.scalar(alpha), .beta = in.scalar(beta)};
    return vector_call(in, kernel, in.input(a, Op::none, in.integer(m), in.integer(n), lda), x,
                       in.integer(incx), y, in.integer(incy));
  }
};

struct Symv {
  static VectorCall decode(Reader in, auto uplo, auto n, auto alpha, const void* a, auto lda,
                           const void* x, auto incx, auto beta, void* y, auto incy,
                           auto... /*lengths*/) {
    const Kernel kernel{.uplo = in.uplo(uplo), .alpha = in.scalar(alpha), .beta = in.scalar(beta)};
    return vector_call(in, kernel, in.input(a, Op::none, in.integer(n), in.integer(n), lda), x,
                       in.integer(incx), y, in.integer(incy));
  }
};

struct Trsv {
  static VectorCall decode(Reader in, auto uplo, auto trans, auto diag, auto n, const void* a,
                           auto lda, void* x, auto incx, auto... /*lengths*/) {
    const Kernel kernel{.op_a = in.op(trans), .uplo = in.uplo(uplo), .diag = in.diag(diag)};
    return vector_call(in, kernel, in.input(a, Op::none, in.integer(n), in.integer(n), lda), x,
                       in.integer(incx), x, in.integer(incx));
  }
};

}  // namespace decode
}  // namespace tileblas::blas
