#pragma once

#include <cstdint>

namespace tileblas {

/// The width of a BLAS's integers. A plain name does not tell: `dgemm_` comes in both.
enum class IntWidth : std::uint8_t { unknown, bits32, bits64 };

/// An integer passed by value. It fills a register or a stack slot whatever its width, so taking
/// the whole word lets us pass it on unchanged, and read as much of it as the caller wrote.
using Word = std::int64_t;

/// A symbol's name, and the width of its integers if the name tells it.
struct Spelling {
  const char* name = "";
  IntWidth width = IntWidth::unknown;
};

}  // namespace tileblas

/// Every way in which the BLAS libraries spell a routine: X(prefix, suffix, width, arguments...).
#define TILEBLAS_FORTRAN_SPELLINGS(X, ...)                             \
  X(, _, unknown, __VA_ARGS__)                                         \
  X(, _64_, bits64, __VA_ARGS__)       /* OpenBLAS, numpy 1, Netlib */ \
  X(, _64, bits64, __VA_ARGS__)        /* MKL */                       \
  X(scipy_, _, bits32, __VA_ARGS__)    /* The scipy wheels */          \
  X(scipy_, _64_, bits64, __VA_ARGS__) /* The numpy 2 wheels */

#define TILEBLAS_CBLAS_SPELLINGS(X, ...) \
  X(cblas_, , unknown, __VA_ARGS__)      \
  X(cblas_, 64_, bits64, __VA_ARGS__)    \
  X(cblas_, _64, bits64, __VA_ARGS__)    \
  X(scipy_cblas_, , bits32, __VA_ARGS__) \
  X(scipy_cblas_, 64_, bits64, __VA_ARGS__)
