// Measures what tileblas adds to a call that it only passes on.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "bench/peer.hpp"
#include "tileblas/tileblas.h"

namespace {

/// The least of many rounds, in which the two libraries take turns.
template <class... Args>
void compare(void* openblas, const char* what, const char* symbol, Args... args) {
  constexpr int calls = 10000;
  std::array<double, 2> nanoseconds{1e9, 1e9};
  for (int round = 0; round < 600; ++round) {
    auto* const routine = reinterpret_cast<void (*)(Args...)>(
        dlsym(round % 2 == 0 ? openblas : RTLD_DEFAULT, symbol));
    const double seconds = tileblas::bench::seconds_for([&] {
      for (int call = 0; call < calls; ++call) routine(args...);
    });
    nanoseconds[round % 2] = std::min(nanoseconds[round % 2], 1e9 / calls * seconds);
  }
  std::printf("%s takes %.1f ns in OpenBLAS, and %.1f ns more through tileblas (%s).\n", what,
              nanoseconds[0], nanoseconds[1] - nanoseconds[0], tileblas_last_route());
}

}  // namespace

int main() {
  void* openblas = dlopen("libopenblas.so.0", RTLD_NOW);
  if (openblas == nullptr) return std::fprintf(stderr, "%s\n", dlerror()), 1;
  const std::array<double, 64> a{1, 2, 3, 4};
  std::array<double, 8> c{};
  compare(openblas, "A 2 x 2 DGEMM", "cblas_dgemm", 102, 111, 111, 2, 2, 2, 1.0, a.data(), 2,
          a.data(), 2, 0.0, c.data(), 2);
  compare(openblas, "An 8 x 8 DGEMV", "cblas_dgemv", 102, 111, 8, 8, 1.0, a.data(), 8, a.data(), 1,
          0.0, c.data(), 1);
  compare(openblas, "A DCOPY of 8", "cblas_dcopy", 8, a.data(), 8, c.data(), 1);
}
