#pragma once

#include "bench/workload.hpp"

namespace tileblas::bench {

/// Of SYEVD or HEEVD with vectors, or of GEQRF.
class DecompositionWorkload final : public Trial {
 public:
  explicit DecompositionWorkload(const Case& problem);

  const lapack::Call& call() const { return call_; }
  bool is_qr() const { return call_.routine == &lapack::geqrf; }

  void reset_output() override;
  bool output_is_right() const override;
  void call_through(void* function) const override;

 private:
  Vector times_q_and_r(const Vector& x) const;

  lapack::Call call_;
  std::vector<Buffer> memory_;
  Index info_ = 0;
  Vector probe_;
  Vector expected_;  ///< A as it was before the call, times the probe.
};

}  // namespace tileblas::bench
