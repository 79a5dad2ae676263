#pragma once

#include <vector>

#include "bench/case.hpp"
#include "bench/operand_memory.hpp"
#include "bench/probe.hpp"

namespace tileblas::bench {

/// A case's operands, which are random, and the means to check its result.
class Workload {
 public:
  explicit Workload(const Case& problem);

  const Case& problem() const { return problem_; }
  const Call& call() const { return call_; }

  /// Whether the call reads C.
  bool reads_output() const { return problem_.reads_output(); }

  /// Gives C its values from before the call: NaNs if it is not read, so that an unwritten one
  /// shows, or no pages at all if it is to be new.
  void reset_output();

  /// Applies both sides of the routine's equation to a random vector, which takes O(n^2) time and
  /// involves every element. The tolerance admits rounding, but not a lower precision.
  bool output_is_right() const;

 private:
  Matrix allocate(ConstMatrix shape, Buffer (*source)(Index bytes) = from_malloc);
  Vector times_c(const Vector& x) const;

  Vector times_product(const Vector& x) const;

  Case problem_;
  std::vector<Buffer> memory_;
  Call call_;
  Vector probe_;
  Vector expected_;
};

}  // namespace tileblas::bench
