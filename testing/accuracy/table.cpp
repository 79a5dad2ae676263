// Prints, as Markdown, DGEMM's root-mean-square error on each kind of data, in units of u·|A||B|.
#include <cstdio>

#include "testing/accuracy/exact.hpp"
#include "testing/accuracy/products.hpp"

namespace tileblas::test {
namespace {

constexpr int edge = 64;
constexpr int depth = 8192;

void print_row(const Kind& kind) {
  Random random(1);
  const auto a = kind.matrix<double>(random, edge, depth);
  const auto b = kind.matrix<double>(random, depth, edge);
  const Product<double> native = natively([&] { return multiply(a, b); });
  const Product<double> forced = multiply(a, b);

  long double native_squares = 0;
  long double forced_squares = 0;
  for (int j = 0; j < edge; ++j) {
    for (int i = 0; i < edge; ++i) {
      const ExactSum sum = exact_sum(a, b, i, j, 0);
      const long double unit = unit_roundoff<double> * sum.magnitude;
      native_squares += std::pow(sum.error_of(native.c(i, j)) / unit, 2);
      forced_squares += std::pow(sum.error_of(forced.c(i, j)) / unit, 2);
    }
  }
  std::printf("| %s | %.2Lf | %.2Lf | %.0f%% |\n", kind.name, std::sqrt(native_squares) / edge,
              std::sqrt(forced_squares) / edge,
              100 * forced.refused_flops / (forced.emulated_flops + forced.refused_flops));
}

}  // namespace
}  // namespace tileblas::test

int main() {
  using namespace tileblas::test;
  setenv("TILEBLAS_OFFLOAD", "always", /*overwrite=*/1);
  setenv("TILEBLAS_STRICT", "1", /*overwrite=*/1);
  setenv("TILEBLAS_TILE", deep_tile, /*overwrite=*/1);
  setenv("TILEBLAS_DEVICES", "host", /*overwrite=*/0);
  std::puts("| Data | Native | Forced | Refused |\n|---|---|---|---|");
  for (const Kind& kind : kinds) print_row(kind);
}
