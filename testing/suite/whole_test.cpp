// Eigenproblems, SVD, QR and least squares against their definitions. Signs and phases are free, so
// vectors are judged by residuals and orthogonality. The precision is chosen at run time.
#include <gtest/gtest.h>

#include <functional>

#include "testing/suite/lapack_fixture.hpp"
#include "testing/support/wide_matrix.hpp"

namespace tileblas::test::whole_tasks {
namespace {

using Value = Wide::Value;
using Values = std::vector<double>;
using Region = std::function<bool(int, int)>;
using Arguments = std::vector<FortranArgument>;

constexpr int unset = -7;

bool everywhere(int /*i*/, int /*j*/) { return true; }
Region corner(int rows, int cols) {
  return [=](int i, int j) { return i < rows && j < cols; };
}
Region triangle(char uplo) {
  return [=](int i, int j) { return uplo == 'U' ? i <= j : i >= j; };
}

Wide matrix(int rows, int cols, const std::function<Value(int, int)>& value_at) {
  return {rows, cols, value_at};
}
Wide zeros(int rows, int cols) {
  return matrix(rows, cols, [](int, int) { return 0; });
}
Wide diagonal(const Values& d, int rows, int cols) {
  return matrix(rows, cols, [&](int i, int j) { return i == j && i < std::ssize(d) ? d[i] : 0; });
}
Wide diagonal(const Values& d) {
  return diagonal(d, static_cast<int>(d.size()), static_cast<int>(d.size()));
}
Wide column(const Values& d) {
  return matrix(static_cast<int>(d.size()), 1, [&](int i, int) { return d[i]; });
}
Wide scaled(const Wide& x, double factor) {
  return matrix(x.rows, x.cols, [&](int i, int j) { return factor * x(i, j); });
}
Wide with_element(const Wide& x, int row, int col, Value value) {
  return matrix(x.rows, x.cols,
                [&](int i, int j) { return i == row && j == col ? value : x(i, j); });
}
Values sequence(int count, const std::function<double(int)>& value_at) {
  Values values(count);
  for (int i = 0; i < count; ++i) values[i] = value_at(i);
  return values;
}

/// H(1) * ... * H(k), from reflectors as GEQRF stores them.
Wide product_of_reflectors(const Wide& stored, const Wide& tau) {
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

/// The arguments of any of the eigensolvers, which are named by their real forms.
struct Eigenproblem {
  std::string driver;
  char job = 'V';
  char uplo = 'L';
  char range = 'A';
  int type = 1;
  double above = 0, at_most = 0;
  int first = 0, last = 0;

  bool is_pair() const { return driver[2] == 'g'; }
  bool selects() const { return driver.ends_with('r') || driver.ends_with('x'); }
};

struct Eigensolution {
  Array a, b, values, z;
  std::vector<int> found{unset};
  std::vector<int> indices;  ///< ISUPPZ or IFAIL.
  int info = unset;
};

constexpr std::array eigensolvers{"syev", "syevd", "syevr", "syevx", "sygv", "sygvd", "sygvx"};

/// Tall, wide, square, and with a side of 1.
constexpr std::array<std::pair<int, int>, 6> shapes{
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
    if (is_complex() && routine.starts_with("sy")) routine.replace(0, 2, "he");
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
    Array above = real(p.above), at_most = real(p.at_most), tolerance = real(0);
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
  int work_size_ = 4000;
  Array work_ = blank(work_size_, 1);

 private:
  Array real_work_ = blank_reals(4000);
  std::vector<int> integer_work_ = std::vector<int>(400);
  int calls_ = GetParam();
};

INSTANTIATE_TEST_SUITE_P(Lapack, Whole, ::testing::Values('s', 'd', 'c', 'z'),
                         [](const auto& each) { return std::string(1, each.param); });

TEST_P(Whole, EigensolversWithEveryJobTriangleRangeAndType) {
  for (const char* driver : eigensolvers) {
    Eigenproblem p{.driver = driver, .above = -0.5, .at_most = 3.5, .first = 2, .last = 4};
    const int types = p.is_pair() ? 3 : 1, ranges = p.selects() ? 3 : 1;
    for (int i = 0; i < std::max(types, ranges); ++i) {
      for (const std::string_view flags : {"VU", "VL", i % 2 == 0 ? "NU" : "NL"}) {
        p.job = flags[0], p.uplo = flags[1];
        p.type = 1 + i % types;
        p.range = "AVI"[(i + (p.uplo == 'U' ? 1 : 0)) % ranges];
        expect_eigenpairs(p, integers(pick(random_, 6, 9)));
      }
    }
    expect_eigenpairs({.driver = driver}, {3});
  }
}

TEST_P(Whole, RangesOfEigenvaluesAtTheirLimits) {
  const double infinity = std::numeric_limits<double>::infinity();
  for (const char* driver : {"syevr", "sygvx"}) {
    expect_eigenpairs({driver, 'V', 'L', 'V', 1, 0.25, 0.75}, integers(5));
    expect_eigenpairs({driver, 'V', 'L', 'V', 1, -infinity, infinity}, integers(5));
    expect_eigenpairs({.driver = driver, .range = 'I', .first = 1, .last = 5}, integers(5));
    expect_eigenpairs({.driver = driver, .range = 'I', .first = 5, .last = 5}, integers(5));
  }
  // The interval is open below and closed above.
  const Values exact{-2, -1, 0, 1, 2};
  expect_eigenpairs({"syevx", 'V', 'U', 'V', 1, -1, 1}, exact, diagonal(exact), Wide::identity(5));
}

TEST_P(Whole, RepeatedEigenvaluesGetOrthogonalVectors) {
  expect_eigenpairs({.driver = "syevr", .range = 'I', .first = 2, .last = 5}, {1, 1, 1, 1, 2, 2});
  expect_eigenpairs({.driver = "syev"}, Values(5, 0));
}

// Each matrix is of a moderate scale, but the one to which the pair is reduced is not.
TEST_P(Whole, APairWhoseScalesAddUp) {
  route_ = "";
  for (const int sign : {-1, 1}) {
    const double factor = std::ldexp(1, sign * (is_single() ? 42 : 340));
    const Eigenproblem p{.driver = "sygvd"};
    const auto [a, b] = with_eigenvalues(p, integers(6));
    expect_eigenpairs(p, sequence(6, [&](int i) { return (i - 2) * factor * factor; }),
                      scaled(a, factor), scaled(b, 1 / factor));
  }
}

TEST_P(Whole, AnIndefiniteMatrixInAPairIsNamedByItsMinor) {
  route_ = "unsupported";
  for (const char* driver : {"sygv", "sygvd", "sygvx"}) {
    for (const Spelling spelling : {fortran, Spelling{"", "_64"}}) {
      fixed_spelling_ = spelling;
      const Eigensolution s =
          solve({.driver = driver}, diagonal(integers(5)), diagonal({1, 2, -1, 4, 5}));
      EXPECT_EQ(s.info, 5 + 3) << driver;
      EXPECT_TRUE(s.a.is_intact());
    }
  }
}

TEST_P(Whole, SvdWithEveryJobAndShape) {
  const auto check = [&](const char* jobs, std::pair<int, int> shape) {
    const Values values = falling(std::min(shape.first, shape.second));
    expect_svd(jobs, with_singular_values(shape.first, shape.second, values), values);
  };
  for (const char* jobs : {"N", "A", "S", "O"}) {
    for (int i = 0; i < 3; ++i) check(jobs, shapes[i]);
  }
  for (int i = 3; i < 6; ++i) check("A", shapes[i]);
  // Two precisions take each pair of jobs on a tall matrix, and two on a wide one.
  int turn = is_single() ? 1 : 0;
  for (const char* jobs :
       {"NN", "NA", "NS", "NO", "AN", "AA", "AS", "AO", "SN", "SA", "SS", "SO", "ON", "OA", "OS"})
    check(jobs, shapes[turn++ % 2]);
  check("OS", shapes[2]);
}

TEST_P(Whole, SvdOfRankDeficientAndGradedMatrices) {
  const Values graded = sequence(9, [](int i) { return std::pow(is_single() ? 0.1 : 0.01, i); });
  for (const Values& values : {graded, Values{3, 3, 1, 0, 0, 0, 0, 0, 0}, Values(9, 0)}) {
    expect_svd("S", with_singular_values(9, 9, values), values);
    expect_svd("AA", with_singular_values(9, 14, values), values);
  }
  const Wide ones = matrix(16, 9, [](int, int) { return 1; });
  expect_svd("S", ones, {12, 0, 0, 0, 0, 0, 0, 0, 0});
  expect_svd("N", with_singular_values(9, 9, graded), graded);
}

TEST_P(Whole, QrOfAnyShapeAndRank) {
  for (const auto& [m, n] : shapes) expect_qr(general(m, n));
  expect_qr(zeros(5, 3));
  expect_qr(matrix(20, 20, [](int, int) { return 1; }));
  // The squares of the last columns underflow, in part or wholly.
  const double tiny = is_single() ? 0x1p-72 : 0x1p-532;
  expect_qr(general(8, 4) * diagonal({1, 1, tiny, tiny * 0x1p-20}));
}

TEST_P(Whole, QIsFormedAndAppliedFromWhatLiesBelowTheDiagonal) {
  for (const auto [m, n, k] : {std::array{9, 9, 9}, {9, 9, 4}, {11, 5, 5}, {11, 5, 1}, {1, 1, 1}})
    expect_formed_q(m, n, k);
  for (const char side : {'L', 'R'}) {
    for (const char trans : {'N', adjoint_flag()}) {
      expect_applied_q(side, trans, 9, 6, 4);
      expect_applied_q(side, trans, 5, 8, side == 'L' ? 5 : 8);
    }
  }
  expect_applied_q('L', 'N', 1, 1, 1);
}

TEST_P(Whole, LeastSquaresOfFullRank) {
  for (int i = 0; i < 4; ++i) {
    const auto [m, n] = shapes[i];
    const int k = std::min(m, n);
    expect_least_squares(m, n, falling(k), k, 'N');
    expect_least_squares(m, n, falling(k), k, adjoint_flag());
    expect_least_squares(m, n, falling(k), k, 'N', -1);
  }
}

TEST_P(Whole, LeastSquaresOfLowerRankGiveTheShortestSolution) {
  for (const auto& [m, n] : {std::pair{11, 5}, {5, 8}}) {
    expect_least_squares(m, n, {4, 3, 2, 0, 0}, 3, 'N', 1e-4);
    expect_least_squares(m, n, {400, 100, 3, 1e-2, 1e-4}, 2, 'N', 0.01);
  }
  route_ = "unsupported";
  expect_least_squares(11, 5, Values(5, 0), 0, 'N', -1);
}

TEST_P(Whole, GelsFindsAZeroColumnButSolvesWithAZeroMatrix) {
  route_ = "";
  for (const Spelling spelling : {fortran, Spelling{"", "_64"}}) {
    fixed_spelling_ = spelling;
    const Wide singular = general(7, 4) * diagonal({1, 1, 0, 1});
    Array tall = array(singular), wide = array(singular.op('C')), b = array(general(7, 2));
    EXPECT_EQ(call("gels", {'N', 7, 4, 2, tall, b}), 3);
    EXPECT_EQ(call("gels", {'N', 4, 7, 2, wide, b}), 3);

    Array zero = array(zeros(7, 4));
    EXPECT_EQ(call("gels", {'N', 7, 4, 2, zero, b}), 0);
    EXPECT_EQ(b.read().norm(), 0);
  }
}

TEST_P(Whole, InfAndNanGetWhatTheCpuLibraryGives) {
  const Wide identity = Wide::identity(4), finite = general(4, 4);
  for (const double bad : {std::nan(""), std::numeric_limits<double>::infinity()}) {
    const Wide spoilt = with_element(identity, 3, 1, bad);
    for (const char* driver : {"syevd", "sygv"}) {
      SCOPED_TRACE(::testing::Message() << driver << bad);
      expect_left_to_the_cpu([&] {
        const Eigensolution s = solve({.driver = driver}, spoilt, identity);
        return std::pair(s.info, s.values);
      });
    }
    expect_left_to_the_cpu([&] {
      Array a = array(spoilt), tau = blank(4, 1);
      const int info = call("geqrf", {4, 4, a, tau.data()});
      return std::pair(info, a);
    });
    expect_left_to_the_cpu([&] {
      Array a = array(finite), b = array(spoilt);
      const int info = call("gels", {'N', 4, 4, 4, a, b});
      return std::pair(info, b);
    });
  }
  // Some libraries' SVDs never return from an Inf.
  expect_left_to_the_cpu([&] {
    Array a = array(with_element(finite, 3, 3, std::nan("")));
    Array values = blank_reals(4), u = blank(4, 4), vt = blank(4, 4);
    const int info = decompose("S", 4, 4, a, values, u, vt);
    return std::pair(info, values);
  });
}

TEST_P(Whole, ExtremeScalesAreLeftToTheCpu) {
  route_ = "unsupported";
  for (const int sign : {-1, 1}) {
    const double factor = std::ldexp(1, sign * (is_single() ? 100 : 900));
    const Values values{3 * factor, 2 * factor, factor};
    expect_svd("S", with_singular_values(5, 3, values), values);
    expect_eigenpairs({.driver = "syevd"}, {values.rbegin(), values.rend()});
  }
}

TEST_P(Whole, AWorkspaceQueryIsNotACallAndItsAnswerServes) {
  route_ = "";
  for (const Spelling spelling : {fortran, Spelling{"", "_64"}}) {
    fixed_spelling_ = spelling;
    tileblas_reset_stats();
    work_size_ = -1;
    Array a = array(general(6, 4)), values = blank_reals(4), u = blank(6, 6), vt = blank(4, 4);
    for (const char* driver : eigensolvers) {
      const Eigensolution s = solve({.driver = driver}, Wide::identity(4), Wide::identity(4));
      EXPECT_TRUE(s.info == 0 && s.a.is_intact() && s.values.is_intact()) << driver;
    }
    EXPECT_EQ(decompose("A", 6, 4, a, values, u, vt), 0);
    EXPECT_TRUE(a.is_intact() && values.is_intact() && u.is_intact() && vt.is_intact());
    tileblas_stats stats{};
    tileblas_get_stats(nullptr, &stats);
    EXPECT_EQ(stats.calls, 0);

    work_size_ = static_cast<int>(work_.read(1, 1)(0, 0).real());
    EXPECT_EQ(decompose("A", 6, 4, a, values, u, vt), 0);
    expect_route("offloaded");
  }
}

TEST_P(Whole, ASpellingThatNoCpuLibraryHasWorksWithoutDevices) {
  fixed_spelling_ = Spelling{"", "_64"};
  tileblas_set("OFFLOAD", "never");
  route_ = "disabled";
  expect_each_family_to_work();
  route_ = "empty";
  expect_formed_q(5, 3, 0);
  Array none = blank(0, 3), b = blank(3, 2);
  EXPECT_EQ(call("gels", {'N', 0, 3, 2, none, b}), 0);
  EXPECT_EQ(b.read().norm(), 0);
  EXPECT_EQ(solve({.driver = "syevx"}, zeros(0, 0), zeros(0, 0)).found[0], 0);
}

}  // namespace
}  // namespace tileblas::test::whole_tasks
