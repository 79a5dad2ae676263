// The exported symbols of the routines that run as whole tasks.
#include "lapack/entry.hpp"
#include "lapack/whole/decode.hpp"
#include "lapack/whole/decode_eigen.hpp"

namespace tileblas::lapack::whole {

// clang-format off

#define TWINS(real, complex, Decoder, real_words, complex_words) \
  REAL_ROUTINE(real, Decoder<false>, real_words)                 \
  COMPLEX_ROUTINE(complex, Decoder<true>, complex_words)

TWINS(syev,  heev,  Syev,  11, 12)
TWINS(syevd, heevd, Syevd, 13, 15)
TWINS(syevr, heevr, Syevr, 24, 26)
TWINS(syevx, heevx, Syevx, 23, 24)
TWINS(sygv,  hegv,  Sygv,  14, 15)
TWINS(sygvd, hegvd, Sygvd, 16, 18)
TWINS(sygvx, hegvx, Sygvx, 26, 27)
TWINS(gesdd, gesdd, Gesdd, 15, 16)
TWINS(gesvd, gesvd, Gesvd, 16, 17)
TWINS(gelsd, gelsd, Gelsd, 14, 15)

ROUTINE(geqrf, Geqrf, 8)
ROUTINE(gels,  Gels,  12)
REAL_ROUTINE(orgqr, Orgqr, 9)
REAL_ROUTINE(ormqr, Ormqr, 15)
COMPLEX_ROUTINE(ungqr, Orgqr, 9)
COMPLEX_ROUTINE(unmqr, Ormqr, 15)

// clang-format on

}  // namespace tileblas::lapack::whole
