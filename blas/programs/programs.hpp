// Each level-3 routine as a tile program, for every precision, side, triangle and transpose.
#pragma once

#include <memory>

#include "runtime/program.hpp"

namespace tileblas::blas {

/// Cuts a valid call that has products into tiles of that edge.
using Cut = std::unique_ptr<TileProgram>(const Launch& call, Index edge);

Cut cut_gemm, cut_gemmt;
Cut cut_symm;
Cut cut_syrk, cut_syr2k;
Cut cut_trmm, cut_trsm;

}  // namespace tileblas::blas
