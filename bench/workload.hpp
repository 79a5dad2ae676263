#pragma once

#include <vector>

#include "bench/case.hpp"
#include "bench/operand_memory.hpp"
#include "bench/probe.hpp"

namespace tileblas::bench {

/// A case's operands, which are random, and the means to check its result.
class Trial {
 public:
  explicit Trial(const Case& problem) : problem_(problem) {}
  virtual ~Trial() = default;

  const Case& problem() const { return problem_; }

  /// Gives the output its values from before the call.
  virtual void reset_output() = 0;
  /// Applies both sides of the routine's equation to a random vector, which takes O(n^2) time and
  /// involves every element.
  virtual bool output_is_right() const = 0;
  /// Makes the call through the routine's Fortran symbol.
  virtual void call_through(void* function) const = 0;

 private:
  Case problem_;
};

/// Of a level-3 routine.
class Workload final : public Trial {
 public:
  explicit Workload(const Case& problem);

  const Call& call() const { return call_; }

  /// Whether the call reads C.
  bool reads_output() const { return problem().reads_output(); }

  /// C gets NaNs if it is not read, so that an unwritten one shows, or no pages at all if it is
  /// new.
  void reset_output() override;
  /// The tolerance admits rounding, but not a lower precision.
  bool output_is_right() const override;
  void call_through(void* function) const override;

 private:
  Matrix allocate(ConstMatrix shape, Buffer (*source)(Index bytes) = from_malloc);
  Vector times_c(const Vector& x) const;

  Vector times_product(const Vector& x) const;

  std::vector<Buffer> memory_;
  Call call_;
  Vector probe_;
  Vector expected_;
};

}  // namespace tileblas::bench
