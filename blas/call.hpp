#pragma once

#include "blas/routines.hpp"
#include "runtime/blas_arguments.hpp"

namespace tileblas::blas {

class CallDescription;

/// A level-3 call with its ABI stripped away: a kernel on whole matrices, column-major and 64-bit.
/// For SYRK and HERK b is a, and for TRMM and TRSM b is c.
struct Call : Launch {
  const Routine* routine = &gemm;
  /// False if a layout, side, uplo, trans or diag is none that the routine takes.
  bool flags_are_valid = true;

  bool is_valid() const {
    const auto fits = [](ConstMatrix x) {
      return x.rows >= 0 && x.cols >= 0 && x.ld >= 1 && x.ld >= x.rows;
    };
    return flags_are_valid && fits(a) && fits(b) && fits(c);
  }

  bool has_products() const {
    return c.rows > 0 && c.cols > 0 && depth() > 0 && kernel.alpha != 0.0;
  }

  /// Whether it is valid, has products, and has no size as large as 64. Every extent is one of the
  /// three sizes, so once those are positive, little is left of `is_valid` to check.
  bool is_tiny() const {
    const auto is_short = [](Index size) { return size >= 1 && size < 64; };
    return flags_are_valid && is_short(c.rows) && is_short(c.cols) && is_short(depth()) &&
           a.ld >= a.rows && b.ld >= b.rows && c.ld >= c.rows && kernel.alpha != 0.0;
  }

  double flops() const {
    const double real = routine->flops * static_cast<double>(c.rows) * static_cast<double>(c.cols) *
                        static_cast<double>(depth());
    return is_complex(c.precision) ? 4 * real : real;
  }
  static bool counts() { return true; }
  const void* output() const { return c.data; }

  /// What it reads of a and b: one triangle of a structured matrix, and a shared array once.
  double input_bytes() const;

  /// Whether it is valid, and its operands end in mapped memory.
  bool operands_exist() const;
  /// For the same arguments, read with integers of another width.
  bool has_the_effect_of(const Call& other) const {
    return a == other.a && b == other.b && c == other.c;
  }

  TiledStage stage() const;
  /// The description refers to this object.
  CallDescription describe() const;

  /// Calls `visit` with the routine's standard argument list, as `with_blas_arguments` gives it.
  void with_arguments(auto visit) const {
    with_blas_arguments(*this, [&](auto operation, auto... arguments) {
      if constexpr (operation() == Operation::gemm) {
        const auto as_gemmt = [&](Op op_a, Op op_b, Index /*m*/, auto... rest) {
          visit(kernel.uplo, op_a, op_b, rest...);
        };
        if (routine == &gemmt) return as_gemmt(arguments...);
      }
      visit(arguments...);
    });
  }
};

class CallDescription final : public Description {
 public:
  explicit CallDescription(const Call& call) : call_(call) {}

  const PublicRoutine& routine() const override { return *call_.routine; }
  Precision precision() const override { return call_.c.precision; }
  Shape shape() const override { return {call_.c.rows, call_.c.cols, call_.depth()}; }
  std::string flags() const override;
  bool is_valid() const override { return call_.is_valid(); }
  bool has_work() const override { return call_.has_products(); }
  double flops() const override { return call_.flops(); }
  double bytes() const override;
  bool output_overlaps_input() const override;
  Stages stages() const override { return {call_.stage()}; }
  std::optional<ConstMatrix> largest_input() const override {
    return reads_more_of_b() ? call_.b : call_.a;
  }
  bool is_thin() const override;
  ThinStage thin_stage() const override;

 private:
  bool reads_more_of_b() const {
    return call_.kernel.operation == Operation::gemm &&
           call_.b.value_bytes() > call_.a.value_bytes();
  }

  const Call& call_;
};

inline CallDescription Call::describe() const { return CallDescription(*this); }

}  // namespace tileblas::blas
