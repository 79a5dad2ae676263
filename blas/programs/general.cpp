#include "blas/programs/general.hpp"

namespace tileblas::blas {

std::unique_ptr<TileProgram> cut_gemm(const Launch& call, Index edge) {
  return std::make_unique<Gemm>(call, edge);
}

std::unique_ptr<TileProgram> cut_gemmt(const Launch& call, Index edge) {
  return std::make_unique<Gemmt>(call, edge);
}

}  // namespace tileblas::blas
