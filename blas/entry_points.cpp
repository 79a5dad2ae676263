// The exported BLAS symbols: each routine of the table, in every spelling of spelling.hpp.
#include <cstddef>

#include "blas/copy.hpp"
#include "blas/decode.hpp"
#include "blas/level2.hpp"
#include "blas/stand_in.hpp"
#include "frontend/process/dispatch.hpp"

namespace tileblas::blas {

using In = const void*;
using Length = std::size_t;

// clang-format off

// The argument lists. Each is given a macro that makes either a parameter or an argument, and the
// types of a flag, an integer, a scalar and a real scalar.
#define LIST_Gemm(_, Flag, Int, Number, Real)                                                   \
  _(Flag, trans_a), _(Flag, trans_b), _(Int, m), _(Int, n), _(Int, k), _(Number, alpha),        \
  _(In, a), _(Int, lda), _(In, b), _(Int, ldb), _(Number, beta), _(void*, c), _(Int, ldc)
#define LIST_Gemmt(_, Flag, Int, Number, Real)                                                  \
  _(Flag, uplo), _(Flag, trans_a), _(Flag, trans_b), _(Int, n), _(Int, k), _(Number, alpha),    \
  _(In, a), _(Int, lda), _(In, b), _(Int, ldb), _(Number, beta), _(void*, c), _(Int, ldc)
#define LIST_Symm(_, Flag, Int, Number, Real)                                                   \
  _(Flag, side), _(Flag, uplo), _(Int, m), _(Int, n), _(Number, alpha),                         \
  _(In, a), _(Int, lda), _(In, b), _(Int, ldb), _(Number, beta), _(void*, c), _(Int, ldc)
#define LIST_Syrk(_, Flag, Int, Number, Real)                                                   \
  _(Flag, uplo), _(Flag, trans), _(Int, n), _(Int, k), _(Number, alpha),                        \
  _(In, a), _(Int, lda), _(Number, beta), _(void*, c), _(Int, ldc)
#define LIST_Her2k(_, Flag, Int, Number, Real)                                                  \
  _(Flag, uplo), _(Flag, trans), _(Int, n), _(Int, k), _(Number, alpha),                        \
  _(In, a), _(Int, lda), _(In, b), _(Int, ldb), _(Real, beta), _(void*, c), _(Int, ldc)
#define LIST_Trmm(_, Flag, Int, Number, Real)                                                   \
  _(Flag, side), _(Flag, uplo), _(Flag, trans), _(Flag, diag), _(Int, m), _(Int, n),            \
  _(Number, alpha), _(In, a), _(Int, lda), _(void*, b), _(Int, ldb)
#define LIST_Symv(_, Flag, Int, Number, Real)                                                   \
  _(Flag, uplo), _(Int, n), _(Number, alpha), _(In, a), _(Int, lda), _(In, x), _(Int, incx),    \
  _(Number, beta), _(void*, y), _(Int, incy)
#define LIST_Gemv(_, Flag, Int, Number, Real)                                                   \
  _(Flag, trans), _(Int, m), _(Int, n), _(Number, alpha), _(In, a), _(Int, lda),                \
  _(In, x), _(Int, incx), _(Number, beta), _(void*, y), _(Int, incy)
#define LIST_Trsv(_, Flag, Int, Number, Real)                                                   \
  _(Flag, uplo), _(Flag, trans), _(Flag, diag), _(Int, n), _(In, a), _(Int, lda),               \
  _(void*, x), _(Int, incx)
#define LIST_Copy(_, Flag, Int, Number, Real)                                                   \
  _(Int, n), _(In, x), _(Int, incx), _(void*, y), _(Int, incy)
#define LIST_Herk(_, Flag, Int, Number, Real)  LIST_Syrk(_, Flag, Int, Real, Real)
#define LIST_Syr2k(_, Flag, Int, Number, Real) LIST_Her2k(_, Flag, Int, Number, Number)

// Fortran adds a length for each flag. C callers leave them out, so they are only passed on.
#define LENGTHS_Gemv(_)  _(Length, length_1)
#define LENGTHS_Gemm(_)  LENGTHS_Gemv(_), _(Length, length_2)
#define LENGTHS_Gemmt(_) LENGTHS_Gemm(_), _(Length, length_3)
#define LENGTHS_Trmm(_)  LENGTHS_Gemmt(_), _(Length, length_4)
#define LENGTHS_Symv     LENGTHS_Gemv
#define LENGTHS_Trsv     LENGTHS_Gemmt
#define LENGTHS_Symm     LENGTHS_Gemm
#define LENGTHS_Syrk     LENGTHS_Gemm
#define LENGTHS_Herk     LENGTHS_Gemm
#define LENGTHS_Syr2k    LENGTHS_Gemm
#define LENGTHS_Her2k    LENGTHS_Gemm

#define PARAMETER(Type, name) Type name
#define ARGUMENT(Type, name) name

#define ENTRY(symbol, width, routine, p, Decoder, parameters, ...)                              \
  extern "C" [[gnu::visibility("default")]] void symbol parameters {                            \
    static constinit Symbol<Routine> state{                                                     \
        CpuSymbol({#symbol, IntWidth::width}), routine, Precision::p};                          \
    dispatch<Decoder>(state, __builtin_return_address(0), __VA_ARGS__);                         \
  }

#define FORTRAN_ENTRY(prefix, suffix, width, p, name, List, routine)                            \
  ENTRY(prefix##p##name##suffix, width, routine, p, decode::List,                               \
        (LIST_##List(PARAMETER, const char*, In, In, In), LENGTHS_##List(PARAMETER)),           \
        LIST_##List(ARGUMENT, , , , ), LENGTHS_##List(ARGUMENT))

#define CBLAS_ENTRY(prefix, suffix, width, Number, Real, p, name, List, routine)                \
  ENTRY(prefix##p##name##suffix, width, routine, p, decode::Cblas<decode::List>,                \
        (int layout, LIST_##List(PARAMETER, int, Word, Number, Real)),                          \
        layout, LIST_##List(ARGUMENT, , , , ))

// CBLAS passes real scalars by value, and complex ones by address.
#define ENTRIES(Number, Real, ...)                                                              \
  TILEBLAS_FORTRAN_SPELLINGS(FORTRAN_ENTRY, __VA_ARGS__)                                        \
  TILEBLAS_CBLAS_SPELLINGS(CBLAS_ENTRY, Number, Real, __VA_ARGS__)
#define IN_cz(...) ENTRIES(In, float, c, __VA_ARGS__) ENTRIES(In, double, z, __VA_ARGS__)
#define IN_sd(...) ENTRIES(float, float, s, __VA_ARGS__) ENTRIES(double, double, d, __VA_ARGS__)
#define IN_sdcz(...) IN_sd(__VA_ARGS__) IN_cz(__VA_ARGS__)

// Level 1 has neither a layout nor lengths.
#define VECTOR_ENTRY(prefix, suffix, width, Int, p, name, List)                                 \
  ENTRY(prefix##p##name##suffix, width, name, p, decode::List,                                  \
        (LIST_##List(PARAMETER, , Int, , )), LIST_##List(ARGUMENT, , , , ))
#define VECTOR_ENTRIES(...)                                                                     \
  TILEBLAS_FORTRAN_SPELLINGS(VECTOR_ENTRY, In, __VA_ARGS__)                                     \
  TILEBLAS_CBLAS_SPELLINGS(VECTOR_ENTRY, Word, __VA_ARGS__)

#define BLAS_1(precisions, ...)                                                                 \
  VECTOR_ENTRIES(s, __VA_ARGS__) VECTOR_ENTRIES(d, __VA_ARGS__)                                 \
  VECTOR_ENTRIES(c, __VA_ARGS__) VECTOR_ENTRIES(z, __VA_ARGS__)
#define BLAS(precisions, name, List, ...) IN_##precisions(name, List, name)
#define BLAS_2 BLAS
#define BLAS_ALIAS(precisions, ...) IN_##precisions(__VA_ARGS__)
#include "routines.def"

// clang-format on

}  // namespace tileblas::blas
