// All that the front end knows about a call, whichever API it came through.
#pragma once

#include <atomic>
#include <cmath>
#include <string>
#include <string_view>

#include "runtime/problem.hpp"
#include "runtime/support/text.hpp"

namespace tileblas {

struct Tally;

enum class Api : std::uint8_t { blas, lapack };

/// A routine that programs call, in all its precisions and spellings: a row of routines.def.
struct PublicRoutine {
  std::string_view name;  ///< Without the precision: "gemm".
  Api api = Api::blas;
  std::string_view complex_name = name;  ///< "heev" for "syev".
  /// A routine of the CPU's LAPACK that calls this one, and needs more accuracy than a card gives.
  std::string_view demanding_caller;
  /// The CPU's LAPACK calls it on ever-changing parts of one array, so those calls are not ours.
  bool is_below_level_3 = false;
  mutable std::atomic<Tally*> tally = nullptr;  ///< The report's counts, from the first call on.

  std::string_view name_in(Precision precision) const {
    return is_complex(precision) ? complex_name : name;
  }
};

/// The name in reports and logs, whichever spelling was called: "dgemm".
inline std::string plain_name(std::string_view name, Precision precision) {
  return concat(letter(precision), name);
}

/// The output is m x n, and k is the inner dimension of the products.
struct Shape {
  Index m = 0;
  Index n = 0;
  Index k = 0;

  /// The edge of the cube with as many products.
  Index size() const {
    return std::llround(
        std::cbrt(static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k)));
  }

  friend bool operator==(const Shape&, const Shape&) = default;
};

/// Work that more cores, more cards or emulation do not speed up.
struct SerialWork {
  double cpu_bytes = 0;     ///< That CPU libraries read on one core.
  double columns = 0;       ///< That must be finished one after another.
  double kernels = 0;       ///< Small ones, that only a card runs one after another.
  double solver_flops = 0;  ///< That just one card computes, and without emulation.
  /// Processes take turns on a card. Kernels that the host must often wait for lose most by that.
  double slowdown_if_shared = 1;
};

class Description {
 public:
  virtual const PublicRoutine& routine() const = 0;
  virtual Precision precision() const = 0;
  std::string_view name() const { return routine().name_in(precision()); }
  virtual Shape shape() const = 0;
  /// The letters of its flags, in the order of the arguments: "LUNN".
  virtual std::string flags() const = 0;

  virtual bool is_valid() const = 0;
  virtual bool has_work() const = 0;

  // The rest is only for a valid call that has work.

  virtual double flops() const = 0;
  /// What must cross the link, at the least.
  virtual double bytes() const = 0;
  virtual SerialWork serial_work() const { return {}; }
  virtual bool output_overlaps_input() const = 0;
  /// False for a case that only the CPU library serves. It may read the operands.
  virtual bool is_supported() const { return true; }
  /// Whether a glance at the operands shows that it will fail almost at once.
  virtual bool will_stop_early() const { return false; }
  virtual Stages stages() const = 0;
  /// For when no device has room for those. Empty if there is no other way.
  virtual Stages stages_in_tiles() const { return {}; }
  /// Whether the data allow that way. It may read them all.
  virtual bool suits_tiles() const { return true; }
  /// The largest matrix that it reads and does not write, if that could be worth keeping.
  virtual std::optional<ConstMatrix> largest_input() const { return std::nullopt; }
  /// Whether it just applies that matrix to a few vectors. Only then is there a `thin_stage`.
  virtual bool is_thin() const { return false; }
  virtual ThinStage thin_stage() const { return {}; }
  /// Once it has been made: whether it may have stopped short, as a failed factorisation does.
  virtual bool has_failed() const { return false; }

 protected:
  /// Trivial, since the CPU library may jump out of a call past its description.
  ~Description() = default;
};

}  // namespace tileblas
