// Measures what tileblas adds to a call that it only passes on.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <list>
#include <thread>
#include <vector>

#include "bench/peer.hpp"
#include "tileblas/cblas.h"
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

/// The median of many rounds, in which every core makes products as scikit-learn's k-means does.
void compare_in_parallel(void* openblas) {
  constexpr int n = 256, k = 128, calls = 40;
  constexpr std::size_t rounds = 51;
  reinterpret_cast<void (*)(int)>(dlsym(openblas, "openblas_set_num_threads"))(1);
  const std::vector<double> a(std::size_t{n} * k, 1);
  std::vector results(std::thread::hardware_concurrency(), std::vector<double>(std::size_t{n} * n));
  std::array<std::vector<double>, 2> microseconds;
  for (std::size_t round = 0; round < 2 * rounds; ++round) {
    auto* const dgemm = reinterpret_cast<decltype(&cblas_dgemm)>(
        dlsym(round % 2 == 0 ? openblas : RTLD_DEFAULT, "cblas_dgemm"));
    const auto multiply = [&](double* c) {
      for (int call = 0; call < calls; ++call)
        dgemm(CblasColMajor, CblasTrans, CblasNoTrans, n, n, k, 1, a.data(), k, a.data(), k, 0, c,
              n);
    };
    microseconds[round % 2].push_back(1e6 / calls * tileblas::bench::seconds_for([&] {
                                        std::list<std::jthread> threads;
                                        for (std::vector<double>& c : results)
                                          threads.emplace_back(multiply, c.data());
                                      }));
  }
  for (std::vector<double>& side : microseconds) std::ranges::sort(side);
  const double alone = microseconds[0][rounds / 2];
  std::printf(
      "On %zu cores at once, a %d x %d x %d DGEMM takes %.0f us in OpenBLAS, and %.1f us more "
      "through tileblas.\n",
      results.size(), n, n, k, alone, microseconds[1][rounds / 2] - alone);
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
  compare_in_parallel(openblas);
}
