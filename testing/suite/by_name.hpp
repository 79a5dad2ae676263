// Calls any routine through any of its exported names.
#pragma once

#include <dlfcn.h>

#include <array>
#include <stdexcept>

#include "testing/suite/public_blas.hpp"
#include "testing/support/level3.hpp"

namespace tileblas::test {

struct Spelling {
  std::string_view prefix;
  std::string_view suffix;

  bool is_cblas() const { return prefix.ends_with("cblas_"); }
  bool is_wide() const { return suffix.find("64") != std::string_view::npos; }
};

inline constexpr Spelling fortran{"", "_"};
inline constexpr Spelling cblas{"cblas_", ""};
inline constexpr Spelling wide_cblas{"cblas_", "64_"};
inline constexpr std::array spellings{fortran,
                                      Spelling{"", "_64_"},
                                      Spelling{"", "_64"},
                                      Spelling{"scipy_", "_"},
                                      Spelling{"scipy_", "_64_"},
                                      cblas,
                                      wide_cblas,
                                      Spelling{"cblas_", "_64"},
                                      Spelling{"scipy_cblas_", ""},
                                      Spelling{"scipy_cblas_", "64_"}};

/// A call's arguments, which need not be those of a `Level3`.
template <class T>
struct Arguments {
  Form form;
  bool row_major = false;
  std::int64_t m = 0, n = 0, k = 0;
  T alpha, beta;
  T *a, *b, *c;
  std::int64_t lda = 0, ldb = 0, ldc = 0;

  static Arguments of(Level3<T>& p) {
    const View<T> x = p.a.view(), y = p.b.view(), z = p.c.view();
    return {p.form, z.row_major, p.m,    p.n,  p.k,  p.alpha, p.beta,
            x.data, y.data,      z.data, x.ld, y.ld, z.ld};
  }

  void call(Spelling spelling, std::string_view route = "offloaded") const {
    const std::string name = std::string(spelling.prefix) + for_type<T>('s', 'd', 'c', 'z') +
                             form.routine + std::string(spelling.suffix);
    void* const function = dlsym(RTLD_DEFAULT, name.c_str());
    if (function == nullptr) throw std::runtime_error(dlerror());
    const auto invoke = [function](auto... arguments) {
      reinterpret_cast<void (*)(decltype(arguments)...)>(function)(arguments...);
    };
    // What lies above a 32-bit integer is not the callee's to read.
    const auto word = [&](std::int64_t x) {
      return spelling.is_wide() ? x : (x & 0xffffffff) | (0x5aLL << 32);
    };

    if (spelling.is_cblas()) {
      const auto flag = [](const char& letter, int first, std::string_view letters) {
        return first + static_cast<int>(letters.find(letter));
      };
      const auto scalar = []<class S>(const S& x) {
        if constexpr (is_real<S>) {
          return x;
        } else {
          return &x;
        }
      };
      list([&](auto... rest) { invoke(row_major ? 101 : 102, rest...); }, flag, word, scalar);
    } else {
      std::array<std::int64_t, 6> words{};
      auto* next = words.data();
      list(
          invoke, [](const char& letter, auto... /*numbering*/) { return &letter; },
          [&](std::int64_t x) { return &(*next++ = word(x)); }, [](const auto& x) { return &x; });
    }
    expect_route(route);
  }

 private:
  void list(auto invoke, auto flag, auto integer, auto scalar) const {
    const auto side = flag(form.side, 141, "LR"), uplo = flag(form.uplo, 121, "UL"),
               diag = flag(form.diag, 131, "NU"), op_a = flag(form.trans_a, 111, "NTC"),
               op_b = flag(form.trans_b, 111, "NTC");
    const auto M = integer(m), N = integer(n), K = integer(k), LDA = integer(lda),
               LDB = integer(ldb), LDC = integer(ldc);
    const RealOf<T> real_alpha = std::real(alpha), real_beta = std::real(beta);
    const auto product = [&](auto keep, auto... shape) {
      invoke(shape..., scalar(alpha), a, LDA, b, LDB, keep, c, LDC);
    };
    if (form.routine == "gemm") return product(scalar(beta), op_a, op_b, M, N, K);
    if (form.is_general()) return product(scalar(beta), uplo, op_a, op_b, N, K);
    if (form.is_triangular())
      return invoke(side, uplo, op_a, diag, M, N, scalar(alpha), a, LDA, c, LDC);
    if (form.has_side()) return product(scalar(beta), side, uplo, M, N);
    if (form.routine == "syr2k") return product(scalar(beta), uplo, op_a, N, K);
    if (form.routine == "her2k") return product(scalar(real_beta), uplo, op_a, N, K);
    if (form.routine == "syrk")
      return invoke(uplo, op_a, N, K, scalar(alpha), a, LDA, scalar(beta), c, LDC);
    invoke(uplo, op_a, N, K, scalar(real_alpha), a, LDA, scalar(real_beta), c, LDC);
  }
};

}  // namespace tileblas::test
