// An emulated step has the same verdict and the same bits on a card as on a CPU.
#include "testing/accuracy/fixture.hpp"

namespace tileblas::test {
namespace {

template <class T>
void expect_same_bits(const Product<T>& on_gpu, const Product<T>& on_host) {
  EXPECT_EQ(on_gpu.emulated_flops, on_host.emulated_flops);
  EXPECT_EQ(on_gpu.refused_flops, on_host.refused_flops);
  if (!on_host.is_emulated()) return;
  const std::vector<T>& want = on_host.c.values;
  EXPECT_EQ(std::memcmp(on_gpu.c.values.data(), want.data(), want.size() * sizeof(T)), 0)
      << same_values(on_gpu.c, on_host.c).message();
}

TYPED_TEST(Emulated, AGpuGivesTheBitsOfAHostDevice) {
  using T = TypeParam;
  const char* const devices = std::getenv("TILEBLAS_DEVICES");
  if (std::string_view(devices) == "host") GTEST_SKIP() << "Needs a GPU.";
  std::vector<Factors<T>> cases;
  for (const Kind& kind : kinds) {
    const char op_a = "NTC"[cases.size() % 3], op_b = "NTC"[cases.size() / 2];
    cases.push_back({kind.name, kind.matrix<T>(this->random, 19, 4100).op(op_a),
                     kind.matrix<T>(this->random, 4100, 13).op(op_b), op_a, op_b});
  }
  // These take many blocks of threads.
  const auto a = uniform_matrix<T>(this->random, 150, 77, 0.5, 1);
  const auto b = uniform_matrix<T>(this->random, 77, 70, -1, 1);
  constexpr int low = Limits<T>::min_exponent / 2 - 5;
  cases.push_back({"Normal results", a, b});
  cases.push_back({"Subnormal results", scaled(a, low), scaled(b, low)});

  const auto on_gpu = multiply_each(cases);
  EXPECT_EQ(tileblas_set("DEVICES", "host"), 0);
  const auto on_host = multiply_each(cases);
  EXPECT_EQ(tileblas_set("DEVICES", devices), 0);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    SCOPED_TRACE(cases[i].name);
    EXPECT_TRUE(on_gpu[i].is_emulated() || i < kinds.size());
    expect_same_bits(on_gpu[i], on_host[i]);
  }
}

}  // namespace
}  // namespace tileblas::test
