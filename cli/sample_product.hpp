#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "blas/call.hpp"

namespace tileblas::cli {

/// A square DGEMM with an exact answer. Its integers are too long for any lower precision.
class SampleProduct {
 public:
  explicit SampleProduct(Index n) : n_(n), a_(n * n), b_(n * n), c_(n * n, std::nan("")) {
    for (Index i = 0; i < n * n; ++i) {
      a_[i] = static_cast<double>(i * 2654435761 % (1 << 30));
      b_[i] = static_cast<double>(i * 40503 % 1021 - 510);
    }
  }

  /// C = A' * B
  blas::Call call() {
    const auto matrix = [this](std::vector<double>& values) {
      return Matrix{reinterpret_cast<std::byte*>(values.data()), Precision::d, n_, n_, n_};
    };
    return {{{.op_a = Op::transpose}, matrix(a_), matrix(b_), matrix(c_)}};
  }

  bool is_right() const {
    for (Index i = 0; i < n_ * n_; ++i) {
      const double* const row = &a_[i % n_ * n_];
      if (c_[i] != std::inner_product(row, row + n_, &b_[i / n_ * n_], 0.0)) return false;
    }
    return true;
  }

 private:
  Index n_;
  std::vector<double> a_;
  std::vector<double> b_;
  std::vector<double> c_;
};

}  // namespace tileblas::cli
