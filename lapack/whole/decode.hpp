// Reads a `Call` out of the arguments of the SVD, QR and least-squares routines. Fortran's hidden
// string lengths come last, and are not read. A complex routine has one more workspace, of reals.
#pragma once

#include <array>
#include <tuple>

#include "lapack/whole/least_workspace.hpp"

namespace tileblas::lapack::whole::decode {

class Reader : public ArgumentReader<Call> {
 public:
  using ArgumentReader::ArgumentReader;

  bool is_real() const { return !is_complex(call.a.precision); }

  /// N is the identity, and the adjoint is T for a real routine and C for a complex one.
  void op(void* flag) {
    call.op = choice(flag, is_real() ? "NT" : "NC") == 'N' ? Op::none : Op::adjoint;
  }

  void sizes(void* m, void* n) {
    call.a.rows = at_least(0, m);
    call.a.cols = at_least(0, n);
    call.values.rows = std::min(call.a.rows, call.a.cols);
  }

  /// For a least-squares problem, whose B must have room for the solution too.
  void system(void* m, void* n, void* nrhs, void* a, void* lda, void* b, void* ldb) {
    sizes(m, n);
    call.has_right_hand_sides = true;
    call.b.rows = std::max(call.a.rows, call.a.cols);
    call.b.cols = at_least(0, nrhs);
    matrix(call.a, a, lda);
    matrix(call.b, b, ldb);
  }

  void values(void* data, Precision precision) {
    call.values = {static_cast<std::byte*>(data), precision, call.values.rows, 1, call.values.rows};
    next();
  }
  void real_values(void* data) { values(data, real_part(call.a.precision)); }

  /// An output that is wanted with these sizes, or else not at all.
  Matrix output(bool is_wanted, Index rows, Index cols, void* data, void* ld) {
    Matrix x{nullptr, call.a.precision, is_wanted ? rows : 0, is_wanted ? cols : 0};
    matrix(x, data, ld);
    return x;
  }

  void work(void* data, void* size, Index least) {
    call.work = workspace(data, size, std::max<Index>(least, 1));
  }
};

/// A job is A for all the vectors, S for the first few, O for those written over A, or N for none.
inline void read_svd(Reader& in, char left, char right, void* a, void* lda, void* s, void* u,
                     void* ldu, void* vt, void* ldvt) {
  Call& call = in.call;
  const Index m = call.a.rows, n = call.a.cols, k = call.values.rows;
  in.matrix(call.a, a, lda);
  in.real_values(s);
  call.vectors = in.output(left == 'A' || left == 'S', m, left == 'A' ? m : k, u, ldu);
  call.right_vectors = in.output(right == 'A' || right == 'S', right == 'A' ? n : k, n, vt, ldvt);
  if (left == 'O') call.vectors = call.a.block(0, 0, m, k);
  if (right == 'O') call.right_vectors = call.a.block(0, 0, k, n);
}

template <bool is_complex>
struct Gesdd {
  static Call decode(Reader in, auto jobz, auto m, auto n, auto a, auto lda, auto s, auto u,
                     auto ldu, auto vt, auto ldvt, auto work, auto lwork, auto... rest) {
    const char job = in.choice(jobz, "NASO");
    in.sizes(m, n);
    // Only the longer vectors are written over A.
    const char shorter = job == 'O' ? 'S' : job;
    const bool is_tall = in.call.a.rows >= in.call.a.cols;
    read_svd(in, is_tall ? job : shorter, is_tall ? shorter : job, a, lda, s, u, ldu, vt, ldvt);
    in.work(work, lwork, least_workspace::of_gesdd(in.call, job));
    return in.info(std::get<is_complex + 1>(std::tuple(rest...)));
  }
};

template <bool is_complex>
struct Gesvd {
  static Call decode(Reader in, auto jobu, auto jobvt, auto m, auto n, auto a, auto lda, auto s,
                     auto u, auto ldu, auto vt, auto ldvt, auto work, auto lwork, auto... rest) {
    const char left = in.choice(jobu, "NASO");
    const char right = in.choice(jobvt, left == 'O' ? "NAS" : "NASO");
    in.sizes(m, n);
    read_svd(in, left, right, a, lda, s, u, ldu, vt, ldvt);
    in.work(work, lwork, least_workspace::of_gesvd(in.call));
    return in.info(std::get<is_complex>(std::tuple(rest...)));
  }
};

template <bool is_complex>
struct Gelsd {
  static Call decode(Reader in, auto m, auto n, auto nrhs, auto a, auto lda, auto b, auto ldb,
                     auto s, auto rcond, auto rank, auto work, auto lwork, auto... rest) {
    in.system(m, n, nrhs, a, lda, b, ldb);
    in.real_values(s);
    in.call.found = in.integers(rank);
    in.next(), in.next();
    const least_workspace::Sizes least = least_workspace::of_gelsd(in.call);
    in.work(work, lwork, least.work);
    // A query may pass a null pointer for it.
    if (!in.call.is_query && in.call.bad_argument == 0 && in.call.has_work())
      in.call.rcond = in.real(rcond);
    const std::array words{rest...};
    if (is_complex) in.call.real_work = {words[0], least.reals};
    in.call.integer_work = {words[is_complex], least.integers};
    return in.info(words[is_complex + 1]);
  }
};

struct Geqrf {
  static Call decode(Reader in, auto m, auto n, auto a, auto lda, auto tau, auto work, auto lwork,
                     auto info) {
    in.sizes(m, n);
    in.matrix(in.call.a, a, lda);
    in.values(tau, in.call.a.precision);
    in.work(work, lwork, in.call.a.rows > 0 ? in.call.a.cols : 1);
    return in.info(info);
  }
};

struct Orgqr {
  static Call decode(Reader in, auto m, auto n, auto k, auto a, auto lda, auto tau, auto work,
                     auto lwork, auto info) {
    Call& call = in.call;
    call.a.rows = in.at_least(0, m);
    call.a.cols = in.at_least(0, n, call.a.rows);
    call.values.rows = in.at_least(0, k, call.a.cols);
    in.matrix(call.a, a, lda);
    in.values(tau, call.a.precision);
    in.work(work, lwork, call.a.cols);
    return in.info(info);
  }
};

struct Ormqr {
  static Call decode(Reader in, auto side, auto trans, auto m, auto n, auto k, auto a, auto lda,
                     auto tau, auto c, auto ldc, auto work, auto lwork, auto info,
                     auto... /*lengths*/) {
    Call& call = in.call;
    const bool is_left = in.choice(side, "LR") == 'L';
    call.side = is_left ? Side::left : Side::right;
    in.op(trans);
    call.has_right_hand_sides = true;
    call.b.rows = in.at_least(0, m);
    call.b.cols = in.at_least(0, n);
    call.a.rows = is_left ? call.b.rows : call.b.cols;
    call.a.cols = call.values.rows = in.at_least(0, k, call.a.rows);
    in.matrix(call.a, a, lda);
    in.values(tau, call.a.precision);
    in.matrix(call.b, c, ldc);
    in.work(work, lwork, is_left ? call.b.cols : call.b.rows);
    return in.info(info);
  }
};

struct Gels {
  static Call decode(Reader in, auto trans, auto m, auto n, auto nrhs, auto a, auto lda, auto b,
                     auto ldb, auto work, auto lwork, auto info, auto /*length*/) {
    in.op(trans);
    in.system(m, n, nrhs, a, lda, b, ldb);
    const Index k = in.call.values.rows;
    in.work(work, lwork, k + std::max(k, in.call.b.cols));
    return in.info(info);
  }
};

}  // namespace tileblas::lapack::whole::decode
