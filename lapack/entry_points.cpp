// The exported symbols of the routines that are cut into strips.
#include "lapack/decode.hpp"
#include "lapack/entry.hpp"

namespace tileblas::lapack {

// clang-format off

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
