// Reads a `Call` out of the arguments of each calling convention.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "blas/call.hpp"
#include "frontend/cpu_library/spelling.hpp"

namespace tileblas::blas {

namespace decode {

/// Reads single arguments as either convention passes them: by value in CBLAS, and by address in
/// Fortran. A row-major matrix is read as its column-major transpose, whose side and triangle are
/// the opposite ones.
class Reader {
 public:
  Reader(const Routine& routine, Precision precision, IntWidth width)
      : routine_(routine), precision_(precision), is_wide_(width == IntWidth::bits64) {}

  const Routine& routine() const { return routine_; }
  bool flags_are_valid() const { return flags_are_valid_; }
  Operation operation() const { return routine_.operation; }
  Precision precision() const { return precision_; }
  bool is_row_major() const { return is_row_major_; }

  void layout(int flag) { is_row_major_ = choice(flag, 101, "RC") == 0; }
  Op op(auto flag) { return static_cast<Op>(choice(flag, 111, "NTC")); }
  Uplo uplo(auto flag) { return static_cast<Uplo>(choice(flag, 121, "UL") ^ is_row_major_); }
  Diag diag(auto flag) { return static_cast<Diag>(choice(flag, 131, "NU")); }
  Side side(auto flag) { return static_cast<Side>(choice(flag, 141, "LR") ^ is_row_major_); }
  void require(bool flag_is_valid) { flags_are_valid_ &= flag_is_valid; }

  Index integer(Word word) const { return is_wide_ ? word : static_cast<std::int32_t>(word); }
  Index integer(const void* address) const {
    return is_wide_ ? *static_cast<const std::int64_t*>(address)
                    : *static_cast<const std::int32_t*>(address);
  }

  static Scalar scalar(double value, bool /*is_real*/ = false) { return value; }
  Scalar scalar(const void* address, bool is_real = false) const {
    return with_element_type(is_real ? real_part(precision_) : precision_, [&](auto zero) {
      return Scalar(*static_cast<const decltype(zero)*>(address));
    });
  }

  /// The matrix at `data` whose `op` is rows x cols.
  ConstMatrix input(const void* data, Op op, Index rows, Index cols, auto ld) const {
    if ((op != Op::none) != is_row_major_) std::swap(rows, cols);
    return {static_cast<const std::byte*>(data), precision_, rows, cols, integer(ld)};
  }

  Matrix output(void* data, Index rows, Index cols, auto ld) const {
    return input(data, Op::none, rows, cols, ld).at(static_cast<std::byte*>(data));
  }

  /// The square matrix on that side of `c`.
  ConstMatrix beside(Matrix c, Side side, const void* data, auto ld) const {
    const Index order = side == Side::left ? c.rows : c.cols;
    return input(data, Op::none, order, order, ld);
  }

  Call call(Kernel kernel, ConstMatrix a, ConstMatrix b, Matrix c) const {
    kernel.operation = operation();
    return {{kernel, a, b, c}, &routine_, flags_are_valid_};
  }

 private:
  int valid_choice(std::size_t place, std::string_view letters) {
    require(place < letters.size());
    return place < letters.size() ? static_cast<int>(place) : 0;
  }

  /// CBLAS numbers a flag's values from `first`; Fortran gives their letters, in either case.
  int choice(int flag, int first, std::string_view letters) {
    return valid_choice(static_cast<std::size_t>(Index{flag} - first), letters);
  }
  int choice(const char* flag, int /*first*/, std::string_view letters) {
    std::size_t place = 0;
    while (place < letters.size() && letters[place] != (*flag & ~('a' - 'A'))) ++place;
    return valid_choice(place, letters);
  }

  const Routine& routine_;
  Precision precision_;
  bool is_wide_;
  bool is_row_major_ = false;
  bool flags_are_valid_ = true;
};

// One decoder for each argument list. Fortran's hidden string lengths come last, and are not read.

struct Gemm {
  static Call decode(Reader in, auto trans_a, auto trans_b, auto m, auto n, auto k, auto alpha,
                     const void* a, auto lda, const void* b, auto ldb, auto beta, void* c, auto ldc,
                     auto... /*lengths*/) {
    Kernel kernel{.op_a = in.op(trans_a),
                  .op_b = in.op(trans_b),
                  .alpha = in.scalar(alpha),
                  .beta = in.scalar(beta)};
    ConstMatrix left = in.input(a, kernel.op_a, in.integer(m), in.integer(k), lda);
    ConstMatrix right = in.input(b, kernel.op_b, in.integer(k), in.integer(n), ldb);
    if (in.is_row_major()) {  // (AB)' = B'A'
      std::swap(left, right);
      std::swap(kernel.op_a, kernel.op_b);
    }
    return in.call(kernel, left, right, in.output(c, in.integer(m), in.integer(n), ldc));
  }
};

struct Gemmt {
  static Call decode(Reader in, auto uplo, auto trans_a, auto trans_b, auto n, auto... rest) {
    const Uplo triangle = in.uplo(uplo);
    Call call = Gemm::decode(in, trans_a, trans_b, n, n, rest...);
    call.kernel.uplo = triangle;
    return call;
  }
};

struct Symm {
  static Call decode(Reader in, auto side, auto uplo, auto m, auto n, auto alpha, const void* a,
                     auto lda, const void* b, auto ldb, auto beta, void* c, auto ldc,
                     auto... /*lengths*/) {
    const Kernel kernel{.side = in.side(side),
                        .uplo = in.uplo(uplo),
                        .alpha = in.scalar(alpha),
                        .beta = in.scalar(beta)};
    const Matrix out = in.output(c, in.integer(m), in.integer(n), ldc);
    return in.call(kernel, in.beside(out, kernel.side, a, lda),
                   in.input(b, Op::none, in.integer(m), in.integer(n), ldb), out);
  }
};

struct Syr2k {
  static Call decode(Reader in, auto uplo, auto trans, auto n, auto k, auto alpha, const void* a,
                     auto lda, const void* b, auto ldb, auto beta, void* c, auto ldc,
                     auto... /*lengths*/) {
    const Op op = in.op(trans);
    const Op mirror = mirror_op(in.operation());
    in.require(op == Op::none || op == mirror || !is_complex(in.precision()));
    const Scalar factor = in.scalar(alpha, /*is_real=*/in.operation() == Operation::herk);
    // The transpose of a Hermitian matrix is its conjugate.
    const bool conjugates = in.is_row_major() && is_hermitian(in.operation());
    const Kernel kernel{.op_a = (op == Op::none) == in.is_row_major() ? mirror : Op::none,
                        .uplo = in.uplo(uplo),
                        .alpha = conjugates ? std::conj(factor) : factor,
                        .beta = in.scalar(beta, /*is_real=*/is_hermitian(in.operation()))};
    return in.call(kernel, in.input(a, op, in.integer(n), in.integer(k), lda),
                   in.input(b, op, in.integer(n), in.integer(k), ldb),
                   in.output(c, in.integer(n), in.integer(n), ldc));
  }
};

struct Syrk {
  static Call decode(Reader in, auto uplo, auto trans, auto n, auto k, auto alpha, const void* a,
                     auto lda, auto... rest) {
    return Syr2k::decode(in, uplo, trans, n, k, alpha, a, lda, a, lda, rest...);
  }
};

using Herk = Syrk;
using Her2k = Syr2k;

struct Trmm {
  static Call decode(Reader in, auto side, auto uplo, auto trans, auto diag, auto m, auto n,
                     auto alpha, const void* a, auto lda, void* b, auto ldb, auto... /*lengths*/) {
    const Kernel kernel{.op_a = in.op(trans),
                        .side = in.side(side),
                        .uplo = in.uplo(uplo),
                        .diag = in.diag(diag),
                        .alpha = in.scalar(alpha)};
    const Matrix out = in.output(b, in.integer(m), in.integer(n), ldb);
    return in.call(kernel, in.beside(out, kernel.side, a, lda), out, out);
  }
};

/// CBLAS puts a layout before the same list.
template <class Decoder>
struct Cblas {
  static auto decode(Reader in, int layout, auto... rest) {
    in.layout(layout);
    return Decoder::decode(in, rest...);
  }
};

}  // namespace decode
}  // namespace tileblas::blas
