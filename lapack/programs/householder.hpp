// QR in strips. Its reflectors are LAPACK's.
#pragma once

#include <memory>

#include "lapack/programs/in_strips.hpp"

namespace tileblas::lapack {

/// GEQRF, after which a call that has a B gets Q' * B there.
std::unique_ptr<TileProgram> cut_geqrf(const Call& call, Index width);
/// The same, and then the solve with R. A is tall.
std::unique_ptr<TileProgram> cut_gels(const Call& call, Index width);
std::unique_ptr<TileProgram> cut_orgqr(const Call& call, Index width);
std::unique_ptr<TileProgram> cut_ormqr(const Call& call, Index width);
/// B = Q * B, where B is taken to have zeros below its first `a.cols` rows.
std::unique_ptr<TileProgram> cut_extension(const Call& call, Index width);

/// The stage of one of those. `owner` keeps alive any of the call's arrays that are ours.
Stage householder_stage(const Call& call, Cut* cut, std::shared_ptr<void> owner = {});

/// Of QR, and of Q' * B.
Cost qr_cost(const Call& call);

/// Whether strips of A's length can be counted in 32 bits.
bool has_strips(const Call& call);

/// A factorisation overwrites A as it goes, so it must know first that LAPACK would not rescale it.
/// This reads all of A and B.
bool has_moderate_columns(const Call& call);

}  // namespace tileblas::lapack
