// cuSOLVER's functions.
#pragma once

#include <cusolverDn.h>

#include <cstdint>
#include <tuple>

#include "runtime/devices/cuda/libraries.hpp"

namespace tileblas::cuda::cusolver {

/// Loads the library the first time. Gives why it cannot be used, or null if it can.
const char* obstacle();

/// A routine, and the one that gives the size of its workspace.
template <class Size, class Run>
struct Routine {
  Size size;
  Run run;
};
template <class Size, class Run>
Routine(Size, Run) -> Routine<Size, Run>;

#define TILEBLAS_FIND(name) TILEBLAS_NVIDIA(cusolverDn##name)
#define TILEBLAS_FIND_FAMILY(real, complex)                                                  \
  std::make_tuple(TILEBLAS_FIND(S##real), TILEBLAS_FIND(D##real), TILEBLAS_FIND(C##complex), \
                  TILEBLAS_FIND(Z##complex))
#define TILEBLAS_MEMBER(name, ...) decltype(__VA_ARGS__) name = __VA_ARGS__
/// One with 32-bit sizes has a function for each precision.
#define TILEBLAS_ROUTINE_32(real, complex)                                                     \
  TILEBLAS_MEMBER(real, Routine{TILEBLAS_FIND_FAMILY(real##_bufferSize, complex##_bufferSize), \
                                TILEBLAS_FIND_FAMILY(real, complex)})
#define TILEBLAS_ROUTINE_64(name) \
  TILEBLAS_MEMBER(name, Routine{TILEBLAS_FIND(X##name##_bufferSize), TILEBLAS_FIND(X##name)})

/// Xgeev came with CUDA 12.6, so older headers and libraries lack it.
template <class Void, class... Workspaces>
using Geev = cusolverStatus_t (*)(cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t,
                                  cusolverEigMode_t, std::int64_t, cudaDataType, Void*,
                                  std::int64_t, cudaDataType, Void*, cudaDataType, Void*,
                                  std::int64_t, cudaDataType, Void*, std::int64_t, cudaDataType,
                                  Workspaces...);

struct Functions {
  TILEBLAS_MEMBER(create, TILEBLAS_FIND(Create));
  TILEBLAS_MEMBER(destroy, TILEBLAS_FIND(Destroy));
  TILEBLAS_MEMBER(set_stream, TILEBLAS_FIND(SetStream));
  TILEBLAS_ROUTINE_32(potrf, potrf);
  TILEBLAS_ROUTINE_32(ormqr, unmqr);
  TILEBLAS_ROUTINE_32(sytrf, sytrf);
  TILEBLAS_ROUTINE_64(geqrf);
  TILEBLAS_ROUTINE_64(syevd);
  TILEBLAS_ROUTINE_64(gesvd);
  TILEBLAS_ROUTINE_64(gesvdp);
  Routine<Geev<const void, size_t*, size_t*>, Geev<void, void*, size_t, void*, size_t, int*>> geev{
      reinterpret_cast<decltype(geev.size)>(find_in_cusolver("cusolverDnXgeev_bufferSize")),
      reinterpret_cast<decltype(geev.run)>(find_in_cusolver("cusolverDnXgeev"))};
};

const Functions& functions();

}  // namespace tileblas::cuda::cusolver
