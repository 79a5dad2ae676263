// The QR algorithm and Bunch and Kaufman's factorisation for the double's cuSOLVER.
#pragma once

#include <tuple>

#include "testing/doubles/wide_solvers.hpp"

namespace strict_cuda::wide {

/// t = z' * a * z, in complex arithmetic.
struct Schur {
  explicit Schur(Matrix a) : t(std::move(a)), z(identity(t.rows, t.rows)) {
    const long n = t.rows;
    for (long j = 0; j < n; ++j) {
      for (long i = n - 1; i > j + 1; --i) remove(i, j);
    }
    const Real negligible = 0x1p-63L * t.norm();
    for (long last = n - 1, turn = 0; last > 0 && turn < 99 * n; ++turn) {
      long first = last;
      while (first > 0 && std::abs(t(first, first - 1)) > negligible) --first;
      if (first > 0) t(first, first - 1) = 0;
      if (first == last) {
        --last;
        continue;
      }
      const Number half = (t(last - 1, last - 1) - t(last, last)) / 2.0L;
      const Number root = std::sqrt(half * half + t(last, last - 1) * t(last - 1, last));
      const Number shift =
          t(last, last) + std::min(half + root, half - root,
                                   [](Number x, Number y) { return std::abs(x) < std::abs(y); });
      rotate(first + 1, t(first, first) - shift, t(first + 1, first));
      for (long i = first + 2; i <= last; ++i) remove(i, i - 2);
    }
  }

  /// Of length 1, with the largest element real.
  std::vector<Number> eigenvector(long j) const {
    Matrix y(t.rows, 1, [=](long i, long) { return i == j ? 1 : 0; });
    for (long i = j - 1; i >= 0; --i) {
      for (long k = i + 1; k <= j; ++k) y(i, 0) += t(i, k) * y(k, 0);
      if (y(i, 0) != Number()) y(i, 0) /= t(j, j) - t(i, i);
    }
    std::vector<Number> x(t.rows);
    for (long i = 0; i < t.rows; ++i) {
      for (long k = 0; k <= j; ++k) x[i] += z(i, k) * y(k, 0);
    }
    const Number largest = *std::ranges::max_element(x, {}, [](Number v) { return std::abs(v); });
    for (Number& element : x) element *= std::abs(largest) / largest / y.norm();
    return x;
  }

  Matrix t;
  Matrix z;

 private:
  /// The similarity in rows i - 1 and i that would turn (x, y) into (r, 0).
  void rotate(long i, Number x, Number y) {
    if (y == Number()) return;
    const Real r = std::hypot(std::abs(x), std::abs(y));
    const auto turn = [](Number& p, Number& q, Number c, Number s) {
      std::tie(p, q) = std::pair(c * p + s * q, std::conj(c) * q - std::conj(s) * p);
    };
    for (long k = 0; k < t.rows; ++k)
      turn(t(i - 1, k), t(i, k), std::conj(x) / r, std::conj(y) / r);
    for (long k = 0; k < t.rows; ++k) {
      for (Matrix* each : {&t, &z}) turn((*each)(k, i - 1), (*each)(k, i), x / r, y / r);
    }
  }

  void remove(long i, long j) {
    rotate(i, t(i - 1, j), t(i, j));
    t(i, j) = 0;
  }
};

/// Factors a whole symmetric matrix from the top, as SYTRF does its lower triangle.
inline std::vector<int> factor_symmetric(Matrix& a) {
  const long n = a.rows;
  std::vector<int> pivots;
  const auto largest_beside = [&](long j, long top) {
    std::pair<Real, long> found(0, j);
    for (long i = top; i < n; ++i) found = i == j ? found : std::max(found, {std::abs(a(i, j)), i});
    return found;
  };
  for (long k = 0; k < n; k = std::ssize(pivots)) {
    constexpr Real alpha = 0.64L;
    const auto [most, row] = largest_beside(k, k);
    const Real in_row = largest_beside(row, k).first;
    const bool stays = std::abs(a(k, k)) * in_row >= alpha * most * most;
    const bool is_block = !stays && std::abs(a(row, row)) < alpha * in_row;
    const long other = stays ? k : row, last = is_block ? k + 1 : k;
    for (long i = k; i < n; ++i) std::swap(a(i, last), a(i, other));
    for (long j = k; j < n; ++j) std::swap(a(last, j), a(other, j));
    pivots.insert(pivots.end(), last - k + 1, static_cast<int>(is_block ? -1 - other : 1 + other));

    const Number p = a(k, k), q = is_block ? a(last, k) : 0, r = is_block ? a(last, last) : 1;
    for (long i = last + 1; i < n && most > 0; ++i) {
      const Number x = a(i, k), y = is_block ? a(i, last) : 0;
      const Number first = (r * x - q * y) / (p * r - q * q),
                   second = (p * y - q * x) / (p * r - q * q);
      for (long j = last + 1; j < n; ++j) a(i, j) -= first * a(k, j) + second * a(last, j);
      a(i, last) = second;
      a(i, k) = first;
    }
  }
  return pivots;
}

}  // namespace strict_cuda::wide
