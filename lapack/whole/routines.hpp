// The LAPACK routines that run as whole tasks.
#pragma once

#include <array>

#include "frontend/description.hpp"

namespace tileblas::lapack::whole {

struct Call;
class Steps;

/// What `auto` expects of a call.
struct Cost {
  double products = 0;  ///< Multiplications, as LAPACK would do them.
  /// How many times a CPU library reads A, beside its matrix products.
  double passes = 0;
  /// The small kernels that a card runs one after another, for each column.
  double kernels_per_column = 0;
  /// A card's method may take more than LAPACK's.
  double products_on_card = products;
};

/// The routines that are one algorithm.
struct Family {
  void (*add_steps)(Steps& steps, const Call& call);
  Cost (*cost)(const Call& call);
};

extern const Family eigenproblem, svd, least_squares_by_svd;
extern const Family qr, forming_q, applying_q, least_squares_by_qr;

struct Routine : PublicRoutine {
  const Family& family;
};

// clang-format off
inline constinit const Routine syev {{"syev",  Api::lapack}, eigenproblem};
inline constinit const Routine heev {{"heev",  Api::lapack}, eigenproblem};
inline constinit const Routine syevd{{"syevd", Api::lapack}, eigenproblem};
inline constinit const Routine heevd{{"heevd", Api::lapack}, eigenproblem};
inline constinit const Routine syevr{{"syevr", Api::lapack}, eigenproblem};
inline constinit const Routine heevr{{"heevr", Api::lapack}, eigenproblem};
inline constinit const Routine syevx{{"syevx", Api::lapack}, eigenproblem};
inline constinit const Routine heevx{{"heevx", Api::lapack}, eigenproblem};
inline constinit const Routine sygv {{"sygv",  Api::lapack}, eigenproblem};
inline constinit const Routine hegv {{"hegv",  Api::lapack}, eigenproblem};
inline constinit const Routine sygvd{{"sygvd", Api::lapack}, eigenproblem};
inline constinit const Routine hegvd{{"hegvd", Api::lapack}, eigenproblem};
inline constinit const Routine sygvx{{"sygvx", Api::lapack}, eigenproblem};
inline constinit const Routine hegvx{{"hegvx", Api::lapack}, eigenproblem};
inline constinit const Routine gesdd{{"gesdd", Api::lapack}, svd};
inline constinit const Routine gesvd{{"gesvd", Api::lapack, "gesvdq"}, svd};
inline constinit const Routine gelsd{{"gelsd", Api::lapack}, least_squares_by_svd};
inline constinit const Routine geqrf{{"geqrf", Api::lapack}, qr};
inline constinit const Routine orgqr{{"orgqr", Api::lapack}, forming_q};
inline constinit const Routine ungqr{{"ungqr", Api::lapack}, forming_q};
inline constinit const Routine ormqr{{"ormqr", Api::lapack}, applying_q};
inline constinit const Routine unmqr{{"unmqr", Api::lapack}, applying_q};
inline constinit const Routine gels {{"gels",  Api::lapack}, least_squares_by_qr};
// clang-format on

inline constexpr std::array routines{&syev,  &heev,  &syevd, &heevd, &syevr, &heevr, &syevx, &heevx,
                                     &sygv,  &hegv,  &sygvd, &hegvd, &sygvx, &hegvx, &gesdd, &gesvd,
                                     &gelsd, &geqrf, &orgqr, &ungqr, &ormqr, &unmqr, &gels};

}  // namespace tileblas::lapack::whole
