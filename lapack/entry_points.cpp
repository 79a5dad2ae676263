// The exported LAPACK symbols: every routine of the table below, in every Fortran spelling.
#include "frontend/cpu_library/bare_name.hpp"
#include "frontend/dispatch.hpp"
#include "lapack/decode.hpp"

namespace tileblas::lapack {

// clang-format off

// Every argument is an address, and a hidden string length fills a word just as one does. So only
// their number differs between routines. C callers leave the lengths out, so they are only passed on.
#define WORDS_6(_)  _ a1, _ a2, _ a3, _ a4, _ a5, _ a6
#define WORDS_7(_)  WORDS_6(_), _ a7
#define WORDS_8(_)  WORDS_7(_), _ a8
#define WORDS_9(_)  WORDS_8(_), _ a9
#define WORDS_10(_) WORDS_9(_), _ a10
#define WORDS_13(_) WORDS_10(_), _ a11, _ a12, _ a13

#define FUNCTION(linkage, function, symbol, width, p, name, Decoder, words)                        \
  linkage void function(WORDS_##words(void*)) {                                                    \
    static constinit Symbol<Routine> state{                                                        \
        CpuSymbol({#symbol, IntWidth::width}, Api::lapack), name, Precision::p};                   \
    dispatch<decode::Decoder>(state, __builtin_return_address(0), WORDS_##words());                \
  }

#define ENTRY(prefix, suffix, width, p, name, ...)                                                 \
  FUNCTION(extern "C" [[gnu::visibility("default")]], prefix##p##name##suffix,                     \
           prefix##p##name##suffix, width, p, name, __VA_ARGS__)

#define BARE_ENTRY(symbol, function, ...) FUNCTION(static, function, symbol, unknown, __VA_ARGS__)

#define SPELLINGS(p, name, NAME, Decoder, words)               \
  TILEBLAS_FORTRAN_SPELLINGS(ENTRY, p, name, Decoder, words)   \
  TILEBLAS_BARE_NAMES(BARE_ENTRY, p, name, NAME, p, name, Decoder, words)

#define ROUTINE(...) \
  SPELLINGS(s, __VA_ARGS__) SPELLINGS(d, __VA_ARGS__) SPELLINGS(c, __VA_ARGS__) SPELLINGS(z, __VA_ARGS__)

ROUTINE(getrf, GETRF, Getrf, 6)
ROUTINE(getrs, GETRS, Getrs, 10)
ROUTINE(gesv,  GESV,  Gesv,  8)
ROUTINE(getri, GETRI, Getri, 7)
ROUTINE(gecon, GECON, Gecon, 10)
ROUTINE(potrf, POTRF, Potrf, 6)
ROUTINE(potrs, POTRS, Posv,  9)
ROUTINE(posv,  POSV,  Posv,  9)
ROUTINE(potri, POTRI, Potrf, 6)
ROUTINE(pocon, POCON, Pocon, 10)
ROUTINE(lauum, LAUUM, Potrf, 6)
ROUTINE(trtrs, TRTRS, Trtrs, 13)
ROUTINE(trtri, TRTRI, Trtri, 8)

// clang-format on

}  // namespace tileblas::lapack
