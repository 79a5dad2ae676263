// The cases of general eigenproblems and symmetric indefinite systems, in each precision.
#include "testing/suite/whole_fixture.hpp"

namespace tileblas::test::whole_tasks {
namespace {

class General : public Whole {
 protected:
  General() { has_hermitian_twins_ = false; }

  struct Solution {
    Array a, values, imaginary_parts, vectors, scale, norm;
    std::vector<int> low{unset}, high{unset};
  };

  /// GEEV's, or with a way to `balance`, GEEVX's.
  Solution decompose(const Wide& a, char right, char balance = 0, char left = 'N',
                     char sense = 'N') {
    const int n = a.rows;
    Solution s{array(a), blank(n, 1), blank(n, 1), blank(n, n), blank_reals(n), blank_reals(1)};
    Array left_vectors = blank(n, n), conditions = blank_reals(n);
    Arguments list{left, right, n, s.a, s.values.data(), left_vectors, s.vectors};
    if (!is_complex()) list.insert(list.begin() + 5, s.imaginary_parts.data());
    if (balance != 0) {
      list.insert(list.begin() + 2, sense);
      list.insert(list.begin(), balance);
      list.insert(list.end(), {s.low, s.high, s.scale.data(), s.norm.data(), conditions.data(),
                               conditions.data()});
    }
    EXPECT_EQ(
        balance != 0 ? call("geevx", list, is_complex() ? "Wr" : "Wi") : call("geev", list, "Wr"),
        0);
    for (const Array* each : {&s.a, &s.values, &s.imaginary_parts, &s.scale})
      EXPECT_TRUE(each->changed_only());
    EXPECT_TRUE(right == 'V' ? s.vectors.changed_only() : s.vectors.is_intact());
    return s;
  }

  static Wide values_of(const Solution& s) {
    const Wide w = s.values.read(), im = s.imaginary_parts.read();
    return matrix(w.rows, w.rows, [&](int i, int j) {
      return i != j ? 0 : is_complex() ? w(i, 0) : Value(w(i, 0).real(), im(i, 0).real());
    });
  }

  static void expect_right_vectors(const Wide& a, const Solution& s) {
    const Wide w = values_of(s), stored = s.vectors.read();
    const Wide v = matrix(a.rows, a.rows, [&](int i, int j) {
      const double side = is_complex() ? 0 : w(j, j).imag();
      return side > 0   ? stored(i, j) + Value(0, 1) * stored(i, j + 1)
             : side < 0 ? stored(i, j - 1) - Value(0, 1) * stored(i, j)
                        : stored(i, j);
    });
    EXPECT_TRUE(near(a * v, v * w, a.norm()));
    const Wide squares = v.op('C') * v, ones = column(Values(a.rows, 1));
    EXPECT_TRUE(near(matrix(a.rows, 1, [&](int i, int) { return squares(i, i); }), ones, 1));
  }

  /// Its first and fourth values are isolated, and its other rows are in different units.
  Wide unbalanced() {
    const Wide x = general(8, 8);
    return matrix(8, 8, [&](int i, int j) {
      return i == j             ? x(i, j) + 2.0
             : i == 0 || j == 3 ? 0
                                : std::ldexp(1, 3 * (i % 3 - j % 3)) * x(i, j);
    });
  }

  Wide symmetric(int n, double on_diagonal) {
    const Wide x = general(n, n);
    return matrix(n, n, [&](int i, int j) {
      return (i == j ? on_diagonal : 1) * x(std::min(i, j), std::max(i, j));
    });
  }
};

INSTANTIATE_TEST_SUITE_P(Lapack, General, ::testing::Values('s', 'd', 'c', 'z'),
                         [](const auto& each) { return std::string(1, each.param); });

TEST_P(General, EigenvaluesAreTheSameWithAndWithoutTheirVectors) {
  for (const Wide& a : {general(2, 2), general(9, 9), general(14, 14), unbalanced()}) {
    const Solution s = decompose(a, 'V');
    expect_right_vectors(a, s);
    EXPECT_TRUE(near(values_of(decompose(a, 'N')), values_of(s), 0));
  }
}

TEST_P(General, TheExpertDriverReportsTheCpuLibrarysBalancing) {
  const Wide a = unbalanced();
  const Solution ours = decompose(a, 'N', 'B');
  tileblas_set("OFFLOAD", "never");
  route_ = "disabled";
  fixed_spelling_ = fortran;
  const Solution theirs = decompose(a, 'N', 'B');
  EXPECT_EQ(std::pair(ours.low[0], ours.high[0]), std::pair(2, 7));
  EXPECT_TRUE(near(ours.scale.read(), theirs.scale.read(), 0));
  EXPECT_TRUE(near(ours.norm.read(), theirs.norm.read(), theirs.norm.read().norm()));
  for (const int j : {0, 7}) EXPECT_EQ(values_of(ours)(j, j), values_of(theirs)(j, j));
}

TEST_P(General, TheExpertDriverLeavesTheSchurFormWithItsVectors) {
  fixed_spelling_ = fortran;
  if (!is_complex()) route_ = "";  // The double of cuSOLVER leaves no real Schur form.
  const Wide a = unbalanced();
  const Solution s = decompose(a, 'V', 'B');
  expect_right_vectors(a, s);
  const Wide t = s.a.read(), w = values_of(s);
  const Wide lower = matrix(8, 8, [&](int i, int j) {
    return i == j + 1 && !is_complex() && w(j, j).imag() > 0 ? 0 : t(i, j);
  });
  const Wide expected =
      matrix(8, 8, [&](int i, int j) { return is_complex() ? w(i, j) : w(i, j).real(); });
  EXPECT_TRUE(near(lower.triangle('L'), expected, w.norm()));
}

TEST_P(General, WhatTheDeviceCannotGiveComesFromTheCpu) {
  fixed_spelling_ = fortran;
  route_ = "unsupported";
  const Wide a = unbalanced(), triangular = general(6, 6).triangle('U');
  expect_right_vectors(a, decompose(a, 'V', 0, 'V'));
  expect_right_vectors(a, decompose(a, 'V', 'B', 'N', 'V'));
  expect_right_vectors(triangular, decompose(triangular, 'V'));
  EXPECT_TRUE(near(decompose(a, 'N', 'N').scale.read(), column(Values(8, 1)), 0));
}

TEST_P(General, ACycleLeavesTheDeviceUsable) {
  route_ = "";  // The double of cuSOLVER has no shifts for it.
  const Wide cycle = matrix(24, 24, [](int i, int j) { return i == (j + 1) % 24 ? 1 : 0; }),
             dense = general(5, 5);
  fixed_spelling_ = fortran;
  expect_right_vectors(cycle, decompose(cycle, 'V'));
  route_ = "offloaded";
  expect_right_vectors(dense, decompose(dense, 'V'));
}

TEST_P(General, AStandInNormalisesVectorsOfAnyScale) {
  fixed_spelling_ = spellings[1];
  route_ = "";
  const double step = is_single() ? 1e7 : 1e100;
  const Wide a = matrix(5, 5, [=](int i, int j) {
    return i == j ? i + 1 : j == i + 1 ? step : i == j + 1 ? 1 / step : 0;
  });
  expect_right_vectors(a, decompose(a, 'V'));
}

TEST_P(General, IndefiniteFactorsServeBothOurSolveAndTheCpus) {
  for (const auto& [n, on_diagonal] : {std::pair(1, 1.0), {6, 0.0}, {13, 0.3}}) {
    for (const char uplo : {'L', 'U'}) {
      const Wide a = symmetric(n, on_diagonal), b = general(n, n == 6 ? 1 : 3);
      Array factors = array(a, triangle(uplo)), x = array(b);
      std::vector<int> pivots(n, unset);
      const auto expect_solution = [&] {
        EXPECT_TRUE(near(a * x.read(), b, a.norm() * x.read().norm()));
        EXPECT_TRUE(x.changed_only());
        x = array(b);
      };
      EXPECT_EQ(call("sysv", {uplo, n, b.cols, factors, pivots, x}), 0);
      expect_solution();

      factors = array(a, triangle(uplo));
      EXPECT_EQ(call("sytrf", {uplo, n, factors, pivots}), 0);
      EXPECT_TRUE(factors.changed_only(triangle(uplo)));
      Values estimates;
      for (const char* offload : {"never", "always"}) {
        tileblas_set("OFFLOAD", offload);
        route_ = estimates.empty() ? "disabled" : "offloaded";
        fixed_spelling_ = estimates.empty() ? std::optional(fortran) : std::nullopt;
        EXPECT_EQ(call("sytrs", {uplo, n, b.cols, factors, pivots, x}, ""), 0);
        expect_solution();
        Array norm = real(a.norm()), rcond = blank_reals(1);
        EXPECT_EQ(call("sycon", {uplo, n, factors, pivots, norm.data(), rcond.data()},
                       is_complex() ? "w" : "wi"),
                  0);
        estimates.push_back(rcond.read()(0, 0).real());
      }
      EXPECT_NEAR(estimates[1] / estimates[0], 1, 0.01);
    }
  }
}

TEST_P(General, ASingularIndefiniteSystemNamesItsPivotAndKeepsB) {
  route_ = "unsupported";
  for (const Spelling spelling : {fortran, spellings[1]}) {
    fixed_spelling_ = spelling;
    Array a = array(diagonal({1, -2, 0, 3})), b = array(general(4, 2));
    std::vector<int> pivots(4, unset);
    EXPECT_EQ(call("sysv", {'L', 4, 2, a, pivots, b}), 3);
    EXPECT_EQ(pivots, std::vector({1, 2, 3, 4}));
    EXPECT_TRUE(b.is_intact());
    Array norm = real(3), rcond = blank_reals(1);
    EXPECT_EQ(
        call("sycon", {'L', 4, a, pivots, norm.data(), rcond.data()}, is_complex() ? "w" : "wi"),
        0);
    EXPECT_EQ(rcond.read()(0, 0), 0.0);
  }
}

}  // namespace
}  // namespace tileblas::test::whole_tasks
