// Multiplies through the public symbols, and learns from the report which arithmetic ran.
#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include "testing/accuracy/matrices.hpp"
#include "testing/suite/public_blas.hpp"

namespace tileblas::test {

/// With it, a call of up to `deepest_step` and a small result is a single step.
inline constexpr const char* deep_tile = "2048";
inline constexpr int deepest_step = 32768;

/// The sum of one of the report's counts over the devices.
inline double reported(const std::string& count) {
  std::string report(tileblas_get_report(nullptr, 0), ' ');
  tileblas_get_report(report.data(), report.size() + 1);
  const std::string key = '"' + count + "\":";
  double sum = 0;
  for (auto at = report.find(key); at != std::string::npos; at = report.find(key, at + 1))
    sum += std::strtod(&report[at + key.size()], nullptr);
  return sum;
}

template <class T>
struct Product {
  Matrix<T> c;
  double emulated_flops = 0;
  double refused_flops = 0;

  /// `call` writes c, which starts as NaNs.
  template <class Call>
  Product(int m, int n, Call call) : c(m, n, [](int, int) { return not_a_number<T>(); }) {
    tileblas_reset_stats();
    call(c);
    emulated_flops = reported("emulated_flops");
    refused_flops = reported("refused_flops");
  }

  bool is_emulated() const { return emulated_flops > 0 && refused_flops == 0; }
  bool is_refused() const { return refused_flops > 0 && emulated_flops == 0; }
};

/// op(a) * op(b)
template <class T>
Product<T> multiply(const Matrix<T>& a, const Matrix<T>& b, char op_a = 'N', char op_b = 'N') {
  return {op_a == 'N' ? a.rows : a.cols, op_b == 'N' ? b.cols : b.rows, [&](Matrix<T>& c) {
            call_cblas(Gemm<T>{op_a, op_b, 1, a.view(), b.view(), 0, c.view()});
          }};
}

template <class T>
struct Factors {
  std::string name;
  Matrix<T> a;
  Matrix<T> b;
  char op_a = 'N';
  char op_b = 'N';
};

/// A change of arithmetic or devices opens the devices again, which is slow on a GPU. So a test
/// makes all its products under one setting before it changes to the next.
template <class T>
std::vector<Product<T>> multiply_each(const std::vector<Factors<T>>& cases) {
  std::vector<Product<T>> products;
  products.reserve(cases.size());
  for (const Factors<T>& x : cases) products.push_back(multiply(x.a, x.b, x.op_a, x.op_b));
  return products;
}

auto natively(auto compute) {
  EXPECT_EQ(tileblas_set("MATH", "native"), 0);
  auto result = compute();
  EXPECT_EQ(tileblas_set("MATH", "forced"), 0);
  return result;
}

}  // namespace tileblas::test
