// Each LAPACK routine as a tile program, for every precision.
#pragma once

#include <memory>

#include "lapack/arguments.hpp"
#include "runtime/program.hpp"

namespace tileblas::lapack {

/// Cuts a valid call into strips of that width. The program sets the call's `info`, pivots and
/// `rcond` when it has finished.
using Cut = std::unique_ptr<TileProgram>(const Arguments& call, Index width);

Cut cut_lu, cut_cholesky;  ///< With right-hand sides, these are GESV and POSV.
Cut cut_getrs, cut_potrs, cut_trtrs;
Cut cut_trtri, cut_getri, cut_lauum, cut_potri;
Cut cut_gecon, cut_pocon;

}  // namespace tileblas::lapack
