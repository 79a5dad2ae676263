// The exported LAPACK symbols: every routine of the table below, in every Fortran spelling.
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

#define ENTRY(prefix, suffix, width, p, name, Decoder, words)                                      \
  extern "C" [[gnu::visibility("default")]] void prefix##p##name##suffix(WORDS_##words(void*)) {   \
    static constinit Symbol<Routine> state{                                                        \
        CpuSymbol({#prefix #p #name #suffix, IntWidth::width}, Api::lapack), name, Precision::p};  \
    dispatch<decode::Decoder>(state, __builtin_return_address(0), WORDS_##words());                \
  }

#define ROUTINE(name, Decoder, words)                          \
  TILEBLAS_FORTRAN_SPELLINGS(ENTRY, s, name, Decoder, words)   \
  TILEBLAS_FORTRAN_SPELLINGS(ENTRY, d, name, Decoder, words)   \
  TILEBLAS_FORTRAN_SPELLINGS(ENTRY, c, name, Decoder, words)   \
  TILEBLAS_FORTRAN_SPELLINGS(ENTRY, z, name, Decoder, words)

ROUTINE(getrf, Getrf, 6)
ROUTINE(getrs, Getrs, 10)
ROUTINE(gesv,  Gesv,  8)
ROUTINE(getri, Getri, 7)
ROUTINE(gecon, Gecon, 10)
ROUTINE(potrf, Potrf, 6)
ROUTINE(potrs, Posv,  9)
ROUTINE(posv,  Posv,  9)
ROUTINE(potri, Potrf, 6)
ROUTINE(pocon, Pocon, 10)
ROUTINE(lauum, Potrf, 6)
ROUTINE(trtrs, Trtrs, 13)
ROUTINE(trtri, Trtri, 8)

// clang-format on

}  // namespace tileblas::lapack
