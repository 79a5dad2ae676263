// The LAPACK routines.
#pragma once

#include <array>

#include "frontend/description.hpp"
#include "lapack/programs/programs.hpp"

namespace tileblas::lapack {

/// What a routine does with A.
enum class Job : std::uint8_t { factor, solve, replace, estimate };

struct Routine : PublicRoutine {
  Job job;
  /// How many of A's triangles it uses.
  int triangles;
  /// In real arithmetic, for a square A of order n and apart from any right-hand sides, over n^3
  /// / 3.
  int flops;
  Cut* cut;
  /// Whether it begins by looking for a zero on the diagonal.
  bool needs_nonzero_diagonal = false;
};

// clang-format off
inline constinit const Routine getrf{{"getrf", Api::lapack}, Job::factor,   2, 2, cut_lu};
inline constinit const Routine gesv {{"gesv",  Api::lapack}, Job::factor,   2, 2, cut_lu};
inline constinit const Routine potrf{{"potrf", Api::lapack}, Job::factor,   1, 1, cut_cholesky};
inline constinit const Routine posv {{"posv",  Api::lapack}, Job::factor,   1, 1, cut_cholesky};
inline constinit const Routine getrs{{"getrs", Api::lapack}, Job::solve,    2, 0, cut_getrs};
inline constinit const Routine potrs{{"potrs", Api::lapack}, Job::solve,    1, 0, cut_potrs};
inline constinit const Routine trtrs{{"trtrs", Api::lapack}, Job::solve,    1, 0, cut_trtrs, true};
inline constinit const Routine getri{{"getri", Api::lapack}, Job::replace,  2, 4, cut_getri, true};
inline constinit const Routine potri{{"potri", Api::lapack}, Job::replace,  1, 2, cut_potri, true};
inline constinit const Routine trtri{{"trtri", Api::lapack}, Job::replace,  1, 1, cut_trtri, true};
inline constinit const Routine lauum{{"lauum", Api::lapack}, Job::replace,  1, 1, cut_lauum};
inline constinit const Routine gecon{{"gecon", Api::lapack}, Job::estimate, 2, 0, cut_gecon};
inline constinit const Routine pocon{{"pocon", Api::lapack}, Job::estimate, 1, 0, cut_pocon};
// clang-format on

inline constexpr std::array routines{&getrf, &gesv,  &potrf, &posv,  &getrs, &potrs, &trtrs,
                                     &getri, &potri, &trtri, &lauum, &gecon, &pocon};

}  // namespace tileblas::lapack
