#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <utility>
#include <vector>

#include "runtime/matrix.hpp"

namespace tileblas::lapack {

/// Estimates the 1-norm of a matrix M from a few of its products with a vector, by the method of
/// Hager and Higham (ACM TOMS 14, 1988), which LAPACK's condition estimates also use.
template <class T>
class NormEstimator {
 public:
  enum class Request : std::uint8_t { product, adjoint_product, none };

  static constexpr int most_gradients = 5;
  /// A column before each gradient, and the safeguard.
  static constexpr int most_requests = 2 * most_gradients + 1;

  /// The first request is for a product.
  explicit NormEstimator(Index n)
      : x_(n, T(static_cast<Real>(1.0 / static_cast<double>(n)))), signs_(n), witness_(n) {}

  /// To be replaced by M * x or by M' * x, as requested.
  std::vector<T>& x() { return x_; }
  double estimate() const { return estimate_; }
  /// The product that gave the estimate.
  const std::vector<T>& witness() const { return witness_; }

  /// Takes in the product, and prepares x for the next. It does not allocate.
  Request advance() {
    switch (phase_) {
      case Phase::column: return after_column();
      case Phase::gradient: return after_gradient();
      default: return after_safeguard();
    }
  }

 private:
  using Real = decltype(std::real(T{}));
  enum class Phase : std::uint8_t { column, gradient, safeguard };

  static T sign(T value) {
    const Real size = std::abs(value);
    return size > std::numeric_limits<Real>::min() ? value / size : T{1};
  }

  double norm() const {
    double sum = 0;
    for (const T value : x_) sum += std::abs(value);
    return sum;
  }

  /// x is a column of M, or at first their mean. Its signs are where the norm grows fastest.
  Request after_column() {
    const double before = std::exchange(estimate_, norm());
    std::ranges::copy(x_, witness_.begin());
    if (x_.size() == 1) return Request::none;
    std::ranges::transform(x_, x_.begin(), sign);
    const bool repeats = std::is_floating_point_v<T> && x_ == signs_;
    if (gradients_ > 0 && (repeats || estimate_ <= before)) return try_safeguard();
    std::ranges::copy(x_, signs_.begin());
    phase_ = Phase::gradient;
    return Request::adjoint_product;
  }

  /// The largest element of x names the most promising column.
  Request after_gradient() {
    const auto size = [](T value) { return std::abs(value); };
    const std::size_t before =
        std::exchange(column_, std::ranges::max_element(x_, {}, size) - x_.begin());
    const T then = std::is_floating_point_v<T> ? x_[before] : T(size(x_[before]));
    if (++gradients_ > 1 && (then == T(size(x_[column_])) || gradients_ == most_gradients))
      return try_safeguard();
    std::ranges::fill(x_, T{0});
    x_[column_] = 1;
    phase_ = Phase::column;
    return Request::product;
  }

  /// Alternating signs of growing size catch the matrices that mislead the search.
  Request try_safeguard() {
    for (std::size_t i = 0; i < x_.size(); ++i) {
      const double size = 1 + static_cast<double>(i) / static_cast<double>(x_.size() - 1);
      x_[i] = static_cast<Real>(i % 2 == 0 ? size : -size);
    }
    phase_ = Phase::safeguard;
    return Request::product;
  }

  Request after_safeguard() {
    const double bound = 2 * norm() / (3 * static_cast<double>(x_.size()));
    if (bound > estimate_) estimate_ = bound, witness_.swap(x_);
    return Request::none;
  }

  std::vector<T> x_;
  std::vector<T> signs_;
  std::vector<T> witness_;
  Phase phase_ = Phase::column;
  double estimate_ = 0;
  std::size_t column_ = 0;
  int gradients_ = 0;
};

}  // namespace tileblas::lapack
