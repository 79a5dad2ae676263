// An emulated step has the same verdict and the same bits on a card as on a CPU.
#include "testing/accuracy/fixture.hpp"

namespace tileblas::test {
namespace {

template <class T>
void expect_the_bits_of_a_host(const Matrix<T>& a, const Matrix<T>& b, char op_a, char op_b) {
  const Product<T> on_gpu = multiply(a.op(op_a), b.op(op_b), op_a, op_b);
  EXPECT_EQ(tileblas_set("DEVICES", "host"), 0);
  const Product<T> on_host = multiply(a.op(op_a), b.op(op_b), op_a, op_b);
  EXPECT_EQ(tileblas_set("DEVICES", std::getenv("TILEBLAS_DEVICES")), 0);

  EXPECT_EQ(on_gpu.emulated_flops, on_host.emulated_flops);
  EXPECT_EQ(on_gpu.refused_flops, on_host.refused_flops);
  if (!on_host.is_emulated()) return;
  const std::vector<T>& want = on_host.c.values;
  EXPECT_EQ(std::memcmp(on_gpu.c.values.data(), want.data(), want.size() * sizeof(T)), 0)
      << same_values(on_gpu.c, on_host.c).message();
}

TYPED_TEST(Emulated, AGpuGivesTheBitsOfAHostDevice) {
  using T = TypeParam;
  if (std::string_view(std::getenv("TILEBLAS_DEVICES")) == "host") GTEST_SKIP() << "Needs a GPU.";
  int turn = 0;
  for (const Kind& kind : kinds) {
    SCOPED_TRACE(kind.name);
    const auto a = kind.matrix<T>(this->random, 19, 4100);
    const auto b = kind.matrix<T>(this->random, 4100, 13);
    expect_the_bits_of_a_host(a, b, "NTC"[turn % 3], "NTC"[turn / 2]);
    ++turn;
  }

  // Many blocks of threads, with results that are normal and then subnormal.
  const auto a = uniform_matrix<T>(this->random, 150, 77, 0.5, 1);
  const auto b = uniform_matrix<T>(this->random, 77, 70, -1, 1);
  for (const int exponent : {0, Limits<T>::min_exponent / 2 - 5}) {
    SCOPED_TRACE(exponent);
    ASSERT_TRUE(multiply(scaled(a, exponent), scaled(b, exponent)).is_emulated());
    expect_the_bits_of_a_host(scaled(a, exponent), scaled(b, exponent), 'N', 'N');
  }
}

}  // namespace
}  // namespace tileblas::test
