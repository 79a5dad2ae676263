// Reads a `Call` out of each routine's arguments.
#pragma once

#include <cmath>
#include <string_view>

#include "frontend/cpu_library/spelling.hpp"
#include "lapack/call.hpp"

namespace tileblas::lapack::decode {

/// Takes a call's arguments one by one, in their order, and notes the first that is invalid.
class Reader {
 public:
  Reader(const Routine& routine, Precision precision, IntWidth width)
      : is_wide_(width == IntWidth::bits64) {
    call_.routine = &routine;
    call_.a.precision = call_.b.precision = precision;
  }

  Reader& uplo(void* flag) {
    return call_.uplo = choice(flag, "UL") == 0 ? Uplo::upper : Uplo::lower, *this;
  }
  Reader& diag(void* flag) {
    return call_.diag = choice(flag, "NU") == 0 ? Diag::non_unit : Diag::unit, *this;
  }
  Reader& norm_kind(void* flag) {
    return call_.op = choice(flag, "1OI") < 2 ? Op::none : Op::transpose, *this;
  }
  Reader& op(void* flag) {
    return call_.op = std::array{Op::none, Op::transpose, Op::adjoint}[choice(flag, "NTC")], *this;
  }

  Reader& rows(void* m) { return call_.a.rows = at_least(0, m), *this; }
  Reader& cols(void* n) { return call_.a.cols = at_least(0, n), *this; }
  Reader& order(void* n) {
    return call_.a.rows = call_.a.cols = call_.b.rows = at_least(0, n), *this;
  }
  Reader& right_hand_sides(void* count) {
    call_.has_right_hand_sides = true;
    return call_.b.cols = at_least(0, count), *this;
  }

  Reader& a(void* data, void* ld) { return matrix(call_.a, data, ld); }
  Reader& b(void* data, void* ld) { return matrix(call_.b, data, ld); }
  Reader& pivots(void* data) { return call_.pivots = {data, is_wide_}, next(true); }

  Reader& workspace(void* data, void* size) {
    call_.workspace = data;
    call_.is_query = integer(size) == -1;
    return next(true).next(call_.is_query || integer(size) >= std::max<Index>(1, call_.a.rows));
  }

  Reader& condition(void* norm, void* rcond) {
    call_.norm = real_part(call_.a.precision) == Precision::s ? *static_cast<float*>(norm)
                                                              : *static_cast<double*>(norm);
    call_.rcond = rcond;
    return next(!std::isless(call_.norm, 0));
  }

  Call info(void* address) {
    call_.info = {address, is_wide_};
    return call_;
  }

 private:
  Reader& next(bool is_valid) {
    ++position_;
    if (!is_valid && call_.bad_argument == 0) call_.bad_argument = position_;
    return *this;
  }

  Index integer(void* address) const { return Integers{address, is_wide_}[0]; }

  Index at_least(Index least, void* address) {
    next(integer(address) >= least);
    return integer(address);
  }

  Reader& matrix(Matrix& x, void* data, void* ld) {
    x.data = static_cast<std::byte*>(data);
    x.ld = next(true).at_least(std::max<Index>(1, x.rows), ld);
    return *this;
  }

  std::size_t choice(void* flag, std::string_view letters) {
    const char given = *static_cast<const char*>(flag);
    const char letter = given >= 'a' && given <= 'z' ? static_cast<char>(given - 'a' + 'A') : given;
    call_.flags[position_] = letter;  // Flags come before all other arguments.
    const std::size_t place = letters.find(letter);
    next(place != std::string_view::npos);
    return place != std::string_view::npos ? place : 0;
  }

  Call call_;
  bool is_wide_;
  int position_ = 0;
};

// One decoder for each argument list. Fortran's hidden string lengths come last, and are not read.

struct Getrf {
  static Call decode(Reader in, auto m, auto n, auto a, auto lda, auto ipiv, auto info) {
    return in.rows(m).cols(n).a(a, lda).pivots(ipiv).info(info);
  }
};

struct Gesv {
  static Call decode(Reader in, auto n, auto nrhs, auto a, auto lda, auto ipiv, auto b, auto ldb,
                     auto info, auto... /*lengths*/) {
    return in.order(n).right_hand_sides(nrhs).a(a, lda).pivots(ipiv).b(b, ldb).info(info);
  }
};

struct Getrs {
  static Call decode(Reader in, auto trans, auto... rest) {
    return Gesv::decode(in.op(trans), rest...);
  }
};

struct Getri {
  static Call decode(Reader in, auto n, auto a, auto lda, auto ipiv, auto work, auto lwork,
                     auto info) {
    return in.order(n).a(a, lda).pivots(ipiv).workspace(work, lwork).info(info);
  }
};

struct Potrf {
  static Call decode(Reader in, auto uplo, auto n, auto a, auto lda, auto info, auto /*length*/) {
    return in.uplo(uplo).order(n).a(a, lda).info(info);
  }
};

struct Posv {
  static Call decode(Reader in, auto uplo, auto n, auto nrhs, auto a, auto lda, auto b, auto ldb,
                     auto info, auto /*length*/) {
    return in.uplo(uplo).order(n).right_hand_sides(nrhs).a(a, lda).b(b, ldb).info(info);
  }
};

struct Trtrs {
  static Call decode(Reader in, auto uplo, auto trans, auto diag, auto n, auto nrhs, auto a,
                     auto lda, auto b, auto ldb, auto info, auto... /*lengths*/) {
    return in.uplo(uplo)
        .op(trans)
        .diag(diag)
        .order(n)
        .right_hand_sides(nrhs)
        .a(a, lda)
        .b(b, ldb)
        .info(info);
  }
};

struct Trtri {
  static Call decode(Reader in, auto uplo, auto diag, auto n, auto a, auto lda, auto info,
                     auto... /*lengths*/) {
    return in.uplo(uplo).diag(diag).order(n).a(a, lda).info(info);
  }
};

/// GECON's flag is the kind of norm, and POCON's the triangle.
template <Reader& (Reader::*read_flag)(void*)>
struct Estimate {
  static Call decode(Reader in, auto flag, auto n, auto a, auto lda, auto anorm, auto rcond,
                     auto /*work*/, auto /*more_work*/, auto info, auto /*length*/) {
    return (in.*read_flag)(flag).order(n).a(a, lda).condition(anorm, rcond).info(info);
  }
};
using Gecon = Estimate<&Reader::norm_kind>;
using Pocon = Estimate<&Reader::uplo>;

}  // namespace tileblas::lapack::decode
