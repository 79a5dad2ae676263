#include "blas/programs/general.hpp"

namespace tileblas::blas {

std::unique_ptr<TileProgram> cut_gemm(const Launch& call, TileSizes sizes) {
  return std::make_unique<Gemm>(call, sizes);
}

std::unique_ptr<TileProgram> cut_gemmt(const Launch& call, TileSizes sizes) {
  return std::make_unique<Gemmt>(call, sizes);
}

}  // namespace tileblas::blas
