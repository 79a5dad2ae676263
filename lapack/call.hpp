#pragma once

#include <array>

#include "lapack/arguments.hpp"
#include "lapack/routines.hpp"

namespace tileblas::lapack {

class CallDescription;

/// A LAPACK call with its ABI stripped away. A routine has only some of these, and a matrix that is
/// not wanted is empty.
struct Call {
  const Routine* routine = &getrf;
  Matrix a;
  Matrix b;        ///< The right-hand sides, the definite matrix of a pair, or what Q multiplies.
  Matrix values;   ///< Eigenvalues, singular values, or the reflectors' scalar factors.
  Matrix vectors;  ///< Where eigenvectors or left singular vectors go, which may be in A.
  Matrix right_vectors;    ///< Likewise, for their adjoint.
  Matrix imaginary_parts;  ///< Of a real matrix's eigenvalues.
  Matrix product;          ///< In R's routines: Q or Q' times B.
  Matrix residuals;
  Matrix coefficients;
  Uplo uplo = Uplo::upper;
  Side side = Side::left;
  Op op = Op::none;  ///< For GECON, a transpose stands for the infinity norm.
  Diag diag = Diag::non_unit;
  Index pair_type = 0;  ///< ITYPE, or 0 if there is no B.
  Selection selection;
  double tolerance = 0;  ///< ABSTOL, or GELSD's RCOND.
  double norm = 1;       ///< Of the matrix whose condition is estimated.

  Integers pivots;
  Integers info;
  Integers found;           ///< The number of eigenvalues, or the rank.
  Integers supports;        ///< SYEVR's ISUPPZ.
  Integers failures;        ///< SYEVX's IFAIL.
  void* rcond = nullptr;    ///< The estimate.
  void* witness = nullptr;  ///< Its WORK.
  Balancing balancing;
  Workspace work;
  Workspace real_work;
  Workspace integer_work;

  std::array<char, 5> flags{};  ///< As the caller gave them, in upper case.
  int bad_argument = 0;         ///< The first, counted from 1.
  bool is_query = false;
  bool has_work = true;
  bool reads_pivots = false;
  /// It asks for what we have no method for, as for left eigenvectors.
  bool needs_a_library = false;
  bool is_reduced = false;  ///< A is the R of an earlier stage, with reflectors below it.

  const Driver& driver() const { return routine->driver; }
  bool is_real() const { return !is_complex(a.precision); }
  Index longest_side() const { return std::max({a.rows, a.cols, b.rows, b.cols}); }

  bool is_tiny() const { return bad_argument == 0 && !is_query && has_work && longest_side() < 64; }
  /// A workspace query is not a call.
  bool counts() const { return !is_query; }
  double flops() const { return (is_real() ? 2 : 8) * driver().cost(*this).products; }
  const void* output() const { return a.data; }
  bool operands_exist() const;
  /// The width of the integers always matters, since `info` is written in it.
  static bool has_the_effect_of(const Call& /*in_another_width*/) { return false; }

  /// False for a size that our kernels cannot count, for a bound that is a NaN, and for pivots that
  /// no factorisation could have given.
  bool is_in_range() const;

  /// Sets `info`, and the first element of each workspace to a size that serves.
  void report(Index status) const;

  /// The description refers to this object.
  CallDescription describe() const;
};

class CallDescription final : public Description {
 public:
  explicit CallDescription(const Call& call) : call_(call) {}

  const PublicRoutine& routine() const override { return *call_.routine; }
  Precision precision() const override { return call_.a.precision; }
  Shape shape() const override { return call_.driver().shape(call_); }
  std::string flags() const override { return call_.flags.data(); }
  bool is_valid() const override { return call_.bad_argument == 0; }
  bool has_work() const override { return call_.has_work; }
  double flops() const override { return call_.flops(); }
  double bytes() const override;
  SerialWork serial_work() const override;
  bool output_overlaps_input() const override {
    return call_.b.cols > 0 && overlap(call_.a, call_.b);
  }
  bool is_supported() const override {
    return !call_.needs_a_library && call_.is_in_range() && call_.driver().suits_a_device(call_);
  }
  bool will_stop_early() const override { return call_.driver().will_stop_early(call_); }
  Stages stages() const override { return call_.driver().stages(call_); }
  Stages stages_in_tiles() const override { return call_.driver().in_tiles(call_); }
  bool suits_tiles() const override;
  std::optional<ConstMatrix> largest_input() const override {
    return call_.driver().solves != nullptr ? std::optional<ConstMatrix>(call_.a) : std::nullopt;
  }
  bool is_thin() const override {
    return call_.driver().solves != nullptr && ThinStage::suits(call_.a, call_.b.cols);
  }
  ThinStage thin_stage() const override;
  bool has_failed() const override { return call_.info.data != nullptr && call_.info[0] != 0; }

 private:
  const Call& call_;
};

inline CallDescription Call::describe() const { return CallDescription(*this); }

/// For `Driver::stages`. Each part is a function that cuts the call into strips, or one that adds
/// the steps of a whole task.
template <auto... parts>
Stages in_turn(const Call& call) {
  return {stage_of(call, parts)...};
}

/// Makes a call on the CPU when no CPU library has the symbol `name`, as with a 64-bit name beside
/// a 32-bit library. The library's other symbols do the arithmetic.
void stand_in_for(const char* name, const Call& call) noexcept;

}  // namespace tileblas::lapack
