#pragma once

#include "frontend/description.hpp"

namespace tileblas::lapack {

/// The part of a description that is the same for tiled calls and whole ones.
template <class Call>
class DescriptionOf : public Description {
 public:
  explicit DescriptionOf(const Call& call) : call_(call) {}

  const PublicRoutine& routine() const final { return *call_.routine; }
  Precision precision() const final { return call_.a.precision; }
  std::string flags() const final { return call_.flags.data(); }
  bool is_valid() const final { return call_.bad_argument == 0; }
  bool has_work() const final { return call_.has_work(); }
  double flops() const final { return call_.flops(); }
  bool output_overlaps_input() const final { return call_.b.cols > 0 && overlap(call_.a, call_.b); }

 protected:
  ~DescriptionOf() = default;

  const Call& call_;
};

}  // namespace tileblas::lapack
