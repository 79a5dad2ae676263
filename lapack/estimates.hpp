// What the condition estimates share.
#pragma once

#include "lapack/norm_estimator.hpp"
#include "lapack/reader.hpp"

namespace tileblas::lapack {

/// ANORM, RCOND and WORK.
inline Reader& read_estimate(Reader& in) {
  Call& call = in.call;
  call.norm = in.real_at(in.address());
  in.require(!std::isless(call.norm, 0));
  call.has_work &= call.norm != 0;
  call.rcond = in.address();
  call.witness = in.address();
  return in;
}

template <class T>
auto rcond_of(const NormEstimator<T>& of_inverse, const Call& call) {
  return static_cast<decltype(std::real(T{}))>(1 / of_inverse.estimate() / call.norm);
}

inline void write_rcond(const Call& call, double rcond) {
  with_element_type(real_part(call.a.precision), [&]<class T>(T /*zero*/) {
    *static_cast<T*>(call.rcond) = scalar_as<T>(rcond);
  });
}

template <class T>
void write_estimate(const NormEstimator<T>& of_inverse, const Call& call) {
  write_rcond(call, rcond_of(of_inverse, call));
  // LAPACK leaves it there, and its own DLATDF reads it.
  std::ranges::copy(of_inverse.witness(), static_cast<T*>(call.witness) + call.a.rows);
}

inline Cost estimate_cost(const Call& call) {
  constexpr double usual_solves = 5;
  const auto n = static_cast<double>(call.a.rows);
  return {.products = usual_solves * n * n, .passes = usual_solves, .has_panels = true};
}

inline bool sets_rcond_if_trivial(const Call& call) {
  write_rcond(call, call.a.rows == 0 ? 1 : 0);
  return !call.has_work || !std::isfinite(call.norm);
}

constexpr Driver estimator(void (*read)(Reader&), Stages (*stages)(const Call&), int triangles,
                           bool (*suits_a_device)(const Call&)) {
  return {.read = read,
          .stages = stages,
          .cost = estimate_cost,
          .shape =
              [](const Call& call) {
                return Shape{call.a.rows, 1, call.a.rows};
              },
          .triangles = triangles,
          .suits_a_device = suits_a_device,
          .returns_early = sets_rcond_if_trivial};
}

}  // namespace tileblas::lapack
