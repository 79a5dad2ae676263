// Matrices made from formulas, and the arrays in which LAPACK gets them, in any precision.
#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "testing/suite/lapack_fixture.hpp"
#include "testing/support/wide_matrix.hpp"

namespace tileblas::test::whole_tasks {

using Value = Wide::Value;
using Values = std::vector<double>;
using Region = std::function<bool(int, int)>;

inline bool everywhere(int /*i*/, int /*j*/) { return true; }
inline Region corner(int rows, int cols) {
  return [=](int i, int j) { return i < rows && j < cols; };
}
inline Region triangle(char uplo) {
  return [=](int i, int j) { return uplo == 'U' ? i <= j : i >= j; };
}

inline Wide matrix(int rows, int cols, const std::function<Value(int, int)>& value_at) {
  return {rows, cols, value_at};
}
inline Wide zeros(int rows, int cols) {
  return matrix(rows, cols, [](int, int) { return 0; });
}
inline Wide diagonal(const Values& d, int rows, int cols) {
  return matrix(rows, cols, [&](int i, int j) { return i == j && i < std::ssize(d) ? d[i] : 0; });
}
inline Wide diagonal(const Values& d) {
  return diagonal(d, static_cast<int>(d.size()), static_cast<int>(d.size()));
}
inline Wide column(const Values& d) {
  return matrix(static_cast<int>(d.size()), 1, [&](int i, int) { return d[i]; });
}
inline Wide scaled(const Wide& x, double factor) {
  return matrix(x.rows, x.cols, [&](int i, int j) { return factor * x(i, j); });
}
inline Wide with_element(const Wide& x, int row, int col, Value value) {
  return matrix(x.rows, x.cols,
                [&](int i, int j) { return i == row && j == col ? value : x(i, j); });
}
inline Values sequence(int count, const std::function<double(int)>& value_at) {
  Values values(count);
  for (int i = 0; i < count; ++i) values[i] = value_at(i);
  return values;
}

/// H(1) * ... * H(k), from reflectors as GEQRF stores them.
inline Wide product_of_reflectors(const Wide& stored, const Wide& tau) {
  const Wide v = stored.triangle('L', 'U');
  Wide q = Wide::identity(v.rows);
  for (int l = 0; l < tau.rows; ++l) {
    const Wide qv = q * matrix(v.rows, 1, [&](int i, int) { return v(i, l); });
    q = matrix(q.rows, q.cols,
               [&](int i, int j) { return q(i, j) - tau(l, 0) * qv(i, 0) * std::conj(v(j, l)); });
  }
  return q;
}

/// A caller's array. Whatever was not given a value is NaN, and so is a margin around it.
class Array {
 public:
  Array(char precision, int rows, int cols)
      : is_single_(precision == 's' || precision == 'c'),
        parts_(precision == 'c' || precision == 'z' ? 2 : 1),
        rows_(rows),
        cols_(cols),
        bytes_(offset(0, cols + 1), 0xff),
        given_(bytes_) {}

  Array(char precision, const Wide& x, const Region& region) : Array(precision, x.rows, x.cols) {
    for (int j = 0; j < cols_; ++j) {
      for (int i = 0; i < rows_; ++i) {
        if (region(i, j)) set(i, j, x(i, j));
      }
    }
    given_ = bytes_;
  }

  operator FortranArgument() { return {bytes_.data(), ld()}; }
  FortranArgument data() { return {bytes_.data(), std::nullopt}; }

  Wide read() const { return read(rows_, cols_); }
  Wide read(int rows, int cols) const {
    return matrix(rows, cols, [&](int i, int j) {
      return Value(part(offset(i, j)), parts_ == 2 ? part(offset(i, j) + part_bytes()) : 0);
    });
  }

  ::testing::AssertionResult changed_only(const Region& region = everywhere) const {
    for (int j = 0; j <= cols_; ++j) {
      for (int i = 0; i < ld(); ++i) {
        if (i < rows_ && j < cols_ && region(i, j)) continue;
        if (std::memcmp(&bytes_[offset(i, j)], &given_[offset(i, j)], offset(1, 0)) != 0)
          return ::testing::AssertionFailure() << "(" << i << ", " << j << ") was written";
      }
    }
    return ::testing::AssertionSuccess();
  }
  ::testing::AssertionResult is_intact() const { return changed_only(corner(0, 0)); }

 private:
  int ld() const { return rows_ + 2; }
  std::size_t part_bytes() const { return is_single_ ? sizeof(float) : sizeof(double); }
  std::size_t offset(int i, int j) const { return part_bytes() * parts_ * (i + j * ld()); }

  double part(std::size_t at) const {
    float single = 0;
    double wide = 0;
    std::memcpy(is_single_ ? static_cast<void*>(&single) : &wide, &bytes_[at], part_bytes());
    return is_single_ ? single : wide;
  }
  void set(int i, int j, Value value) {
    const std::complex<float> single(value);
    std::memcpy(&bytes_[offset(i, j)], is_single_ ? static_cast<const void*>(&single) : &value,
                offset(1, 0));
  }

  bool is_single_;
  int parts_;
  int rows_;
  int cols_;
  std::vector<unsigned char> bytes_;
  std::vector<unsigned char> given_;
};

}  // namespace tileblas::test::whole_tasks
