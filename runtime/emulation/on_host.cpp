#include "runtime/emulation/on_host.hpp"

#include <numeric>

#include "runtime/emulation/arithmetic/stages.hpp"

namespace tileblas::emulation {

void OnHost::run(Stage stage, const Job& job) {
  const auto grid = [](Int64 width, Int64 height, const auto& item) {
    for (Int64 y = 0; y < height; ++y) {
      for (Int64 x = 0; x < width; ++x) item(x, y);
    }
  };
  run_stage(grid, stage, job);
}

void OnHost::multiply(const IntegerProduct& product) {
  const auto [a, b, c, m, n, depth, count] = product;
  for (Index j = 0; j < count * n; ++j) {
    const std::int8_t* const column = b + j * depth;
    const std::int8_t* const rows = a + j / n * m * depth;
    for (Index i = 0; i < m; ++i)
      c[i + j * m] = std::inner_product(column, column + depth, rows + i * depth, 0);
  }
}

}  // namespace tileblas::emulation
