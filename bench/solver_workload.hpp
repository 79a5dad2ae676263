#pragma once

#include "bench/workload.hpp"

namespace tileblas::bench {

/// Of a LAPACK routine. GETRF and GESV get a matrix of uniform random numbers, so they really
/// pivot.
class SolverWorkload final : public Trial {
 public:
  explicit SolverWorkload(const Case& problem);

  const lapack::Call& call() const { return call_; }

  void reset_output() override;
  bool output_is_right() const override;
  void call_through(void* function) const override;

 private:
  bool is(const lapack::Routine& routine) const { return call_.routine == &routine; }
  Vector times_triangle(Uplo uplo, Op op, Diag diag, const Vector& x) const;
  Vector times_factors(const Vector& x) const;
  Vector times_whole(const Vector& x) const;

  lapack::Call call_;
  Buffer a_;
  Buffer b_;
  Buffer workspace_;
  std::vector<Index> pivots_;
  Index info_ = 0;
  Vector probe_;
  Vector a_probe_;  ///< What A stood for before the call, times the probe.
  Vector b_probe_;
};

}  // namespace tileblas::bench
