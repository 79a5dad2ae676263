// Calls each eigenvalue, SVD, QR and least-squares routine, and holds it to its definition. Signs
// and phases are free, so vectors are judged by residuals and orthogonality.
#pragma once

#include "testing/suite/whole_arrays.hpp"

namespace tileblas::test::whole_tasks {

using Arguments = std::vector<FortranArgument>;

inline constexpr int unset = -7;

/// The arguments of any of the eigensolvers, which are named by their real forms.
struct Eigenproblem {
  std::string driver;
  char job = 'V';
  char uplo = 'L';
  char range = 'A';
  int type = 1;
  double above = 0, at_most = 0;
  int first = 0, last = 0;
  double tolerance = 0;

  bool is_pair() const { return driver[2] == 'g'; }
  bool selects() const { return driver.ends_with('r') || driver.ends_with('x'); }
};

struct Eigensolution {
  Array a, b, values, z;
  std::vector<int> found{unset};
  std::vector<int> indices;  ///< ISUPPZ or IFAIL.
  int info = unset;
};

inline constexpr std::array eigensolvers{"syev", "syevd", "syevr", "syevx",
                                         "sygv", "sygvd", "sygvx"};

/// Tall, wide, square, and with a side of 1.
inline constexpr std::array<std::pair<int, int>, 6> shapes{
    {{13, 5}, {6, 11}, {7, 7}, {1, 1}, {4, 1}, {1, 4}}};

class Whole : public LapackFixture, public ::testing::WithParamInterface<char> {
 protected:
  // cuSOLVER wants tens of MiB at any size.
  Whole() { tileblas_set("MEMORY", nullptr); }

  static bool is_complex() { return GetParam() == 'c' || GetParam() == 'z'; }
  static bool is_single() { return GetParam() == 's' || GetParam() == 'c'; }
  static char real_precision() { return is_single() ? 's' : 'd'; }
  static char adjoint_flag() { return is_complex() ? 'C' : 'T'; }

  static Array array(const Wide& x, const Region& region = everywhere) {
    return {GetParam(), x, region};
  }
  static Array blank(int rows, int cols) { return {GetParam(), rows, cols}; }
  static Array blank_reals(int count) { return {real_precision(), count, 1}; }
  static Array real(double x) { return {real_precision(), column({x}), everywhere}; }

  /// The imaginary parts of a diagonal are not to be read either.
  static Array hermitian_array(const Wide& x, char uplo) {
    const auto element = [&](int i, int j) {
      return i == j ? Value(x(i, i).real(), 1e20) : x(i, j);
    };
    return array(matrix(x.rows, x.cols, element), triangle(uplo));
  }

  /// Within 32 n roundings, much as in LAPACK's testers.
  static ::testing::AssertionResult near(const Wide& got, const Wide& want, double scale) {
    return (is_single() ? close<float> : close<double>)(got, want, 8 * scale);
  }
  static ::testing::AssertionResult is_orthonormal(const Wide& q) {
    return near(q.op('C') * q, Wide::identity(q.cols), 1);
  }

  Wide general(int rows, int cols) {
    return matrix(rows, cols, [&](int, int) {
      const double re = pick(random_, -999, 999) / 1024.0;
      return Value(re, is_complex() ? pick(random_, -999, 999) / 1024.0 : 0);
    });
  }
  /// The scalars that make those reflectors unitary, and if complex, not Hermitian.
  static Wide scalars_for(const Wide& stored) {
    const Wide v = stored.triangle('L', 'U'), squares = v.op('C') * v;
    const Value factor = is_complex() ? Value(1.6, 0.8) : 2;
    return matrix(v.cols, 1, [&](int i, int) { return factor / squares(i, i).real(); });
  }
  Wide unitary(int n) {
    const Wide v = general(n, std::min(n, 3));
    return product_of_reflectors(v, scalars_for(v));
  }

  /// Appends the workspaces: `w` is the main one, `r` has reals and `i` integers, and a capital has
  /// its size after it. Each call takes the next spelling, unless a test has fixed one.
  int call(std::string routine, Arguments arguments, std::string_view workspaces = "W",
           const Arguments& last = {}) {
    if (is_complex() && routine.starts_with("sy") && has_hermitian_twins_)
      routine.replace(0, 2, "he");
    if (is_complex() && routine.starts_with("or")) routine.replace(0, 2, "un");
    for (const char kind : workspaces) {
      const int lower = std::tolower(kind);
      if (lower == 'r' && !is_complex()) continue;
      arguments.push_back(lower == 'i' ? FortranArgument(integer_work_)
                                       : (lower == 'w' ? work_ : real_work_).data());
      if (kind != lower)
        arguments.emplace_back(lower == 'w' ? work_size_ : 4000 / (lower == 'i' ? 10 : 1));
    }
    arguments.insert(arguments.end(), last.begin(), last.end());
    spelling_ = fixed_spelling_.value_or(spellings[calls_++ % 5]);
    SCOPED_TRACE(std::string(spelling_.prefix) + routine + std::string(spelling_.suffix));
    return call_fortran(GetParam() + routine, arguments);
  }

  Eigensolution solve(const Eigenproblem& p, const Wide& a, const Wide& b) {
    const int n = a.rows;
    Eigensolution s{hermitian_array(a, p.uplo),
                    hermitian_array(b, p.uplo),
                    blank_reals(n),
                    blank(n, n),
                    {unset},
                    std::vector<int>(2L * n, unset)};
    Array above = real(p.above), at_most = real(p.at_most), tolerance = real(p.tolerance);
    Arguments list{p.job, p.uplo, n, s.a};
    if (p.selects()) list.insert(list.begin() + 1, p.range);
    if (p.is_pair()) list.insert(list.begin(), p.type), list.push_back(s.b);
    if (p.selects()) {
      list.insert(list.end(), {above.data(), at_most.data(), p.first, p.last, tolerance.data(),
                               s.found, s.values.data(), s.z});
    } else {
      list.push_back(s.values.data());
    }
    switch (p.driver.back()) {
      case 'r': list.emplace_back(s.indices); [[fallthrough]];
      case 'd': s.info = call(p.driver, list, "WRI"); break;
      case 'x': s.info = call(p.driver, list, "Wri", {s.indices}); break;
      default: s.info = call(p.driver, list, "Wr");
    }
    return s;
  }

  /// A and B, of a problem whose eigenvalues are those.
  std::pair<Wide, Wide> with_eigenvalues(const Eigenproblem& p, const Values& values) {
    const int n = static_cast<int>(values.size());
    const Wide q = unitary(n), basis = unitary(n), c = q * diagonal(values) * q.op('C');
    if (!p.is_pair()) return {c, Wide::identity(n)};
    const auto power_of_b = [&](double exponent) {
      const Values d = sequence(n, [&](int i) { return std::pow(1 + (i + 1.0) / n, exponent); });
      return basis * diagonal(d) * basis.op('C');
    };
    const Wide root = power_of_b(p.type == 1 ? 0.5 : -0.5);
    return {root * c * root, power_of_b(1)};
  }

  void expect_eigenpairs(const Eigenproblem& p, const Values& all) {
    const auto [a, b] = with_eigenvalues(p, all);
    expect_eigenpairs(p, all, a, b);
  }

  void expect_eigenpairs(const Eigenproblem& p, const Values& all, const Wide& a, const Wide& b) {
    const int n = a.rows;
    SCOPED_TRACE(::testing::Message()
                 << p.driver << ' ' << p.type << p.job << p.range << p.uplo << " of order " << n);
    Values wanted;
    for (int i = 0; i < n; ++i) {
      if (p.range == 'A' || (p.range == 'I' ? i + 1 >= p.first && i < p.last
                                            : all[i] > p.above && all[i] <= p.at_most))
        wanted.push_back(all[i]);
    }
    const int m = static_cast<int>(wanted.size());
    const double size = column(all).norm();
    const bool has_vectors = p.job == 'V';

    const Eigensolution s = solve(p, a, b);
    ASSERT_EQ(s.info, 0);
    ASSERT_EQ(s.found[0], p.selects() ? m : unset);
    EXPECT_TRUE(near(s.values.read(m, 1), column(wanted), size));
    EXPECT_TRUE(s.values.changed_only());
    EXPECT_TRUE(s.a.changed_only(has_vectors && !p.selects() ? everywhere : triangle(p.uplo)));
    EXPECT_TRUE(s.z.changed_only(corner(n, has_vectors ? m : 0)));
    EXPECT_TRUE(s.b.changed_only(triangle(p.uplo)));
    EXPECT_TRUE(near(p.is_pair() ? s.b.read().from_cholesky(p.uplo) : b, b, b.norm()));

    std::vector<int> indices(2L * n, unset);
    if (has_vectors && p.driver.ends_with('x')) std::fill_n(indices.begin(), m, 0);
    if (has_vectors && p.driver.ends_with('r') && p.range != 'V' && m == n) {
      for (int i = 0; i < 2 * n; ++i) indices[i] = i % 2 == 0 ? 1 : n;
    }
    EXPECT_EQ(s.indices, indices);
    if (!has_vectors) return;

    const Wide z = (p.selects() ? s.z : s.a).read(n, m), zw = z * diagonal(wanted);
    const Wide left = p.type == 1 ? a * z : p.type == 2 ? a * b * z : b * a * z;
    EXPECT_TRUE(
        near(left, p.type == 1 ? b * zw : zw, a.norm() * z.norm() * (p.type == 1 ? 1 : b.norm())));
    if (p.type != 3) {
      EXPECT_TRUE(near(z.op('C') * b * z, Wide::identity(m), 2));
    } else if (m == n) {  // Z' * B^-1 * Z = I
      EXPECT_TRUE(near(z * z.op('C'), b, b.norm()));
    }
  }

  Wide with_singular_values(int m, int n, const Values& values) {
    const Wide u = unitary(m);
    return u * diagonal(values, m, n) * unitary(n);
  }

  /// One job is GESDD's, and two are GESVD's.
  int decompose(const std::string& jobs, int m, int n, Array& a, Array& values, Array& u,
                Array& vt) {
    Arguments list{jobs[0], m, n, a, values.data(), u, vt};
    if (jobs.size() == 1) return call("gesdd", list, "Wri");
    list.insert(list.begin() + 1, jobs[1]);
    return call("gesvd", list, "Wr");
  }

  void expect_svd(const std::string& jobs, const Wide& given, const Values& wanted) {
    const int m = given.rows, n = given.cols, k = std::min(m, n);
    SCOPED_TRACE(::testing::Message() << jobs << " of " << m << " x " << n);
    char left = jobs.front(), right = jobs.back();
    if (jobs == "O") (m >= n ? right : left) = 'A';
    const auto count = [&](char job, int all) { return job == 'A' ? all : job == 'S' ? k : 0; };
    // An array that is not referenced may have any leading dimension.
    Array a = array(given), values = blank_reals(k);
    Array u = blank(count(left, m) > 0 ? m : 0, m), vt = blank(count(right, n), n);
    ASSERT_EQ(decompose(jobs, m, n, a, values, u, vt), 0);

    const double size = column(wanted).norm();
    const Wide s = values.read();
    EXPECT_TRUE(near(s, column(wanted), size));
    for (int i = 0; i < k; ++i) EXPECT_GE(s(i, 0).real(), i + 1 < k ? s(i + 1, 0).real() : 0);
    EXPECT_TRUE(a.changed_only() && values.changed_only() && vt.changed_only());
    EXPECT_TRUE(u.changed_only(corner(m, count(left, m))));

    const Wide x = left == 'O' ? a.read(m, k) : u.read(m, count(left, m));
    const Wide y = (right == 'O' ? a.read(k, n) : vt.read()).op('C');
    EXPECT_TRUE(is_orthonormal(x));
    EXPECT_TRUE(is_orthonormal(y));
    if (left != 'N' && right != 'N') {
      EXPECT_TRUE(near(x * diagonal(wanted, x.cols, y.cols) * y.op('C'), given, size));
    } else {
      const Wide image = left != 'N' ? given.op('C') * x : given * y;
      const Wide squares = diagonal(wanted, image.cols, k) * diagonal(wanted, k, image.cols);
      EXPECT_TRUE(near(image.op('C') * image, squares, size * size));
    }
  }

  void expect_qr(const Wide& given) {
    const int m = given.rows, n = given.cols;
    SCOPED_TRACE(::testing::Message() << m << " x " << n);
    Array a = array(given), tau = blank(std::min(m, n), 1);
    ASSERT_EQ(call("geqrf", {m, n, a, tau.data()}), 0);
    EXPECT_TRUE(a.changed_only() && tau.changed_only());
    const Wide q = product_of_reflectors(a.read(), tau.read()), r = a.read().triangle('U');
    EXPECT_TRUE(is_orthonormal(q));
    EXPECT_TRUE(near(q * r, given, given.norm()));
    for (int i = 0; i < std::min(m, n); ++i) EXPECT_EQ(r(i, i).imag(), 0);
  }

  /// Only the rows that hold right-hand sides are given.
  static Array right_hand_sides(const Wide& b, int unknowns) {
    const auto element = [&](int i, int j) { return i < b.rows ? b(i, j) : 0; };
    return array(matrix(std::max(b.rows, unknowns), b.cols, element), corner(b.rows, b.cols));
  }

  /// By GELSD if there is an `rcond`, or else by GELS. The first `rank` of the values count.
  void expect_least_squares(int m, int n, const Values& values, int rank, char trans,
                            std::optional<double> rcond = {}) {
    SCOPED_TRACE(::testing::Message() << trans << m << " x " << n << " of rank " << rank);
    constexpr int count = 3;
    const Wide u = unitary(m), v = unitary(n), system = u * diagonal(values, m, n) * v.op('C');
    const Values inverses = sequence(rank, [&](int i) { return 1 / values[i]; });
    const Wide given = general(m, count), x = v * diagonal(inverses, n, m) * u.op('C') * given;

    Array a = array(system.op(trans)), b = right_hand_sides(given, n);
    if (rcond) {
      Array s = blank_reals(std::min(m, n)), cutoff = real(*rcond);
      std::vector<int> found{unset};
      ASSERT_EQ(call("gelsd", {m, n, count, a, b, s.data(), cutoff.data(), found}, "Wri"), 0);
      EXPECT_EQ(found[0], rank);
      EXPECT_TRUE(near(s.read(), column(values), column(values).norm()));
      EXPECT_TRUE(s.changed_only());
    } else {
      const Wide stored = a.read();
      ASSERT_EQ(call("gels", {trans, stored.rows, stored.cols, count, a, b}), 0);
      // What is left is R of QR, or L of LQ.
      const char op = stored.rows < stored.cols ? 'C' : 'N';
      const Wide tall = stored.op(op), r = a.read().op(op).triangle('U');
      EXPECT_TRUE(near(r.op('C') * r, tall.op('C') * tall, tall.norm() * tall.norm()));
    }
    EXPECT_TRUE(a.changed_only() && b.changed_only());
    const double condition = rank > 0 ? values[0] / values[rank - 1] : 0;
    EXPECT_TRUE(near(b.read(n, count), x, condition * condition * x.norm()));
    if (rank < n) return;

    // The other rows have the residual's norm.
    const Wide all = b.read(), image = system * x;
    const Wide rest = matrix(m - n, count, [&](int i, int j) { return all(n + i, j); });
    const Wide residual = matrix(m, count, [&](int i, int j) { return given(i, j) - image(i, j); });
    EXPECT_TRUE(near(rest.op('C') * rest, residual.op('C') * residual, m * given.norm()));
  }

  void expect_applied_q(char side, char trans, int m, int n, int k) {
    SCOPED_TRACE(::testing::Message() << side << trans << m << " x " << n << " by " << k);
    const Wide v = general(side == 'L' ? m : n, k), given = general(m, n);
    Array a = array(v, std::greater()), tau = array(scalars_for(v)), c = array(given);
    ASSERT_EQ(call("ormqr", {side, trans, m, n, k, a, tau.data(), c}), 0);
    const Wide q = product_of_reflectors(v, tau.read()).op(trans);
    EXPECT_TRUE(near(c.read(), side == 'L' ? q * given : given * q, given.norm()));
    EXPECT_TRUE(a.is_intact() && tau.is_intact() && c.changed_only());
  }

  void expect_formed_q(int m, int n, int k) {
    SCOPED_TRACE(::testing::Message() << m << " x " << n << " from " << k);
    const Wide v = general(m, n);
    Array a = array(v, [=](int i, int j) { return i > j && j < k; });
    Array tau = array(scalars_for(v.leading(m, k)));
    ASSERT_EQ(call("orgqr", {m, n, k, a, tau.data()}), 0);
    EXPECT_TRUE(near(a.read(), product_of_reflectors(v, tau.read()).leading(m, n), 1));
    EXPECT_TRUE(a.changed_only() && tau.is_intact());
  }

  /// -2, -1, 0 and so on.
  static Values integers(int count) {
    return sequence(count, [](int i) { return i - 2; });
  }
  /// From 2 down to nearly 1.
  static Values falling(int count) {
    return sequence(count, [=](int i) { return 2 - static_cast<double>(i) / count; });
  }

  void expect_each_family_to_work() {
    expect_eigenpairs({.driver = "syevd"}, integers(5));
    expect_eigenpairs({"sygvx", 'V', 'U', 'V', 2, -1.5, 1.5}, integers(5));
    expect_svd("A", with_singular_values(4, 6, falling(4)), falling(4));
    expect_qr(general(6, 4));
    expect_formed_q(6, 4, 3);
    expect_applied_q('R', adjoint_flag(), 3, 6, 4);
    expect_least_squares(4, 6, falling(4), 4, 'N');
    expect_least_squares(6, 4, falling(4), 4, 'N', -1);
  }

  /// `outcome` makes a call, and returns its `info` and a result. The CPU library's inner calls may
  /// be offloaded, so the bits may differ.
  void expect_left_to_the_cpu(const std::function<std::pair<int, Array>()>& outcome) {
    fixed_spelling_ = fortran;
    const auto under = [&](const char* offload, const char* route) {
      tileblas_set("OFFLOAD", offload);
      route_ = route;
      const auto [info, result] = outcome();
      return std::pair(info, std::isfinite(result.read().norm()));
    };
    EXPECT_EQ(under("always", "unsupported"), under("never", "disabled"));
    tileblas_set("OFFLOAD", "always");
  }

  std::optional<Spelling> fixed_spelling_;
  bool has_hermitian_twins_ = true;  ///< Whether a complex SY routine is named HE.
  int work_size_ = 4000;
  Array work_ = blank(work_size_, 1);

 private:
  Array real_work_ = blank_reals(4000);
  std::vector<int> integer_work_ = std::vector<int>(400);
  int calls_ = GetParam();
};

}  // namespace tileblas::test::whole_tasks
