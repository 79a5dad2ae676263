// Calls the library as programs do: through its exported symbols.
#pragma once

#include <cctype>
#include <complex>
#include <string_view>

#include "testing/support/reference.hpp"

#define TILEBLAS_NO_SYSTEM_CBLAS
#include "tileblas/cblas.h"
#include "tileblas/tileblas.h"

// As C programs declare them: without the hidden string lengths.
using FortranGemm = void(const char*, const char*, const int*, const int*, const int*, const void*,
                         const void*, const int*, const void*, const int*, const void*, void*,
                         const int*);
extern "C" FortranGemm sgemm_, dgemm_, cgemm_, zgemm_;

namespace tileblas::test {

/// Every call of the suite ends here, so that none can pass by falling back to the CPU.
inline void expect_route(std::string_view route) { EXPECT_EQ(tileblas_last_route(), route); }

template <class T, class S, class D, class C, class Z>
auto for_type(S s, D d, C c, Z z) {
  if constexpr (std::is_same_v<T, float>) return s;
  if constexpr (std::is_same_v<T, double>) return d;
  if constexpr (std::is_same_v<T, std::complex<float>>) return c;
  if constexpr (std::is_same_v<T, std::complex<double>>) return z;
}

template <class T>
void call_cblas(const Gemm<T>& g, std::string_view route = "offloaded") {
  const auto flag = [](char trans) {
    return trans == 'N' ? CblasNoTrans : trans == 'T' ? CblasTrans : CblasConjTrans;
  };
  const auto scalar = [](const T& value) {
    if constexpr (is_real<T>) {
      return value;
    } else {
      return &value;
    }
  };
  for_type<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
      g.c.row_major ? CblasRowMajor : CblasColMajor, flag(g.trans_a), flag(g.trans_b), g.c.rows,
      g.c.cols, g.k(), scalar(g.alpha), g.a.data, g.a.ld, g.b.data, g.b.ld, scalar(g.beta),
      g.c.data, g.c.ld);
  expect_route(route);
}

template <class T>
void call_fortran(const Gemm<T>& g, std::string_view route = "offloaded") {
  const int k = g.k();
  const auto lower_b = static_cast<char>(std::tolower(g.trans_b));  // Either case is valid.
  for_type<T>(sgemm_, dgemm_, cgemm_, zgemm_)(&g.trans_a, &lower_b, &g.c.rows, &g.c.cols, &k,
                                              &g.alpha, g.a.data, &g.a.ld, g.b.data, &g.b.ld,
                                              &g.beta, g.c.data, &g.c.ld);
  expect_route(route);
}

}  // namespace tileblas::test
