// The exported BLAS symbols: every routine of the table below, in every spelling of spelling.hpp.
#include <cstddef>

#include "blas/decode.hpp"
#include "blas/stand_in.hpp"
#include "frontend/dispatch.hpp"

namespace tileblas::blas {

using In = const void*;
using Length = std::size_t;

// clang-format off

// The argument lists. Each is given the types of a flag, an integer, alpha and beta, and a macro
// that makes either a parameter or an argument of each type and name.
#define LIST_Gemm(_, Flag, Int, Alpha, Beta)                                                    \
  _(Flag, trans_a), _(Flag, trans_b), _(Int, m), _(Int, n), _(Int, k), _(Alpha, alpha),         \
  _(In, a), _(Int, lda), _(In, b), _(Int, ldb), _(Beta, beta), _(void*, c), _(Int, ldc)
#define LIST_Gemmt(_, Flag, Int, Alpha, Beta)                                                   \
  _(Flag, uplo), _(Flag, trans_a), _(Flag, trans_b), _(Int, n), _(Int, k), _(Alpha, alpha),     \
  _(In, a), _(Int, lda), _(In, b), _(Int, ldb), _(Beta, beta), _(void*, c), _(Int, ldc)
#define LIST_Symm(_, Flag, Int, Alpha, Beta)                                                    \
  _(Flag, side), _(Flag, uplo), _(Int, m), _(Int, n), _(Alpha, alpha),                          \
  _(In, a), _(Int, lda), _(In, b), _(Int, ldb), _(Beta, beta), _(void*, c), _(Int, ldc)
#define LIST_Syrk(_, Flag, Int, Alpha, Beta)                                                    \
  _(Flag, uplo), _(Flag, trans), _(Int, n), _(Int, k), _(Alpha, alpha),                         \
  _(In, a), _(Int, lda), _(Beta, beta), _(void*, c), _(Int, ldc)
#define LIST_Syr2k(_, Flag, Int, Alpha, Beta)                                                   \
  _(Flag, uplo), _(Flag, trans), _(Int, n), _(Int, k), _(Alpha, alpha),                         \
  _(In, a), _(Int, lda), _(In, b), _(Int, ldb), _(Beta, beta), _(void*, c), _(Int, ldc)
#define LIST_Trmm(_, Flag, Int, Alpha, Beta)                                                    \
  _(Flag, side), _(Flag, uplo), _(Flag, trans), _(Flag, diag), _(Int, m), _(Int, n),            \
  _(Alpha, alpha), _(In, a), _(Int, lda), _(void*, b), _(Int, ldb)

// Fortran adds a length for each flag. C callers leave them out, so they are only passed on.
#define LENGTHS_2(_) _(Length, length_1), _(Length, length_2)
#define LENGTHS_3(_) LENGTHS_2(_), _(Length, length_3)
#define LENGTHS_4(_) LENGTHS_3(_), _(Length, length_4)

#define PARAMETER(Type, name) Type name
#define ARGUMENT(Type, name) name

#define ENTRY(symbol, width, routine, p, Decoder, parameters, ...)                              \
  extern "C" [[gnu::visibility("default")]] void symbol parameters {                            \
    static constinit Symbol<Routine> state{                                                     \
        CpuSymbol({#symbol, IntWidth::width}), routine, Precision::p};                          \
    dispatch<Decoder>(state, __builtin_return_address(0), __VA_ARGS__);                         \
  }

#define FORTRAN_ENTRY(prefix, suffix, width, p, name, routine, List, flags)                     \
  ENTRY(prefix##p##name##suffix, width, routine, p, decode::List,                               \
        (LIST_##List(PARAMETER, const char*, In, In, In), LENGTHS_##flags(PARAMETER)),          \
        LIST_##List(ARGUMENT, , , , ), LENGTHS_##flags(ARGUMENT))

#define CBLAS_ENTRY(prefix, suffix, width, p, name, routine, List, Alpha, Beta)                 \
  ENTRY(prefix##p##name##suffix, width, routine, p, decode::Cblas<decode::List>,                \
        (int layout, LIST_##List(PARAMETER, int, Word, Alpha, Beta)),                           \
        layout, LIST_##List(ARGUMENT, , , , ))

// CBLAS passes real scalars by value, and complex ones by address.
#define ROUTINE(p, name, routine, List, flags, Alpha, Beta)                                     \
  TILEBLAS_FORTRAN_SPELLINGS(FORTRAN_ENTRY, p, name, routine, List, flags)                      \
  TILEBLAS_CBLAS_SPELLINGS(CBLAS_ENTRY, p, name, routine, List, Alpha, Beta)

#define ALL_PRECISIONS(name, routine, List, flags)                                              \
  ROUTINE(s, name, routine, List, flags, float, float)                                          \
  ROUTINE(d, name, routine, List, flags, double, double)                                        \
  ROUTINE(c, name, routine, List, flags, In, In)                                                \
  ROUTINE(z, name, routine, List, flags, In, In)

ALL_PRECISIONS(gemm,   gemm,  Gemm,  2)
ALL_PRECISIONS(gemmt,  gemmt, Gemmt, 3)
ALL_PRECISIONS(gemmtr, gemmt, Gemmt, 3)
ALL_PRECISIONS(symm,   symm,  Symm,  2)
ALL_PRECISIONS(syrk,   syrk,  Syrk,  2)
ALL_PRECISIONS(syr2k,  syr2k, Syr2k, 2)
ALL_PRECISIONS(trmm,   trmm,  Trmm,  4)
ALL_PRECISIONS(trsm,   trsm,  Trmm,  4)
ROUTINE(c,     gemm3m, gemm,  Gemm,  2, In,     In)
ROUTINE(z,     gemm3m, gemm,  Gemm,  2, In,     In)
ROUTINE(c,     hemm,   hemm,  Symm,  2, In,     In)
ROUTINE(z,     hemm,   hemm,  Symm,  2, In,     In)
ROUTINE(c,     herk,   herk,  Syrk,  2, float,  float)
ROUTINE(z,     herk,   herk,  Syrk,  2, double, double)
ROUTINE(c,     her2k,  her2k, Syr2k, 2, In,     float)
ROUTINE(z,     her2k,  her2k, Syr2k, 2, In,     double)

// clang-format on

}  // namespace tileblas::blas
