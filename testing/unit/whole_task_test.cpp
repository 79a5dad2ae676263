#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

#include "lapack/call.hpp"
#include "runtime/tile_layout.hpp"
#include "testing/support/test_engine.hpp"
#include "testing/support/wide_matrix.hpp"

namespace tileblas::test::whole_tasks {
namespace {

using Array = Dense<double>;

/// All that a caller hands over. A routine has only some of them.
struct Arrays {
  Array a, b, values, vectors, right_vectors;
  std::array<int, 8> failures{-1, -1, -1, -1, -1, -1, -1, -1};
  int found = -1;
  int info = -1;
  double work = -1;
};

/// One call of a routine, and how its result is judged.
struct Example {
  lapack::Call options;
  Arrays given;
  std::function<void(Arrays& given, Arrays& after)> check;
};

Array matrix(int rows, int cols) {
  Random random(rows + 100 * cols);
  return random_matrix<double>(random, rows, cols);
}

Array none() { return matrix(0, 0); }

Array array_of(const Wide& x) {
  Array array = matrix(x.rows, x.cols);
  for (int j = 0; j < x.cols; ++j) {
    for (int i = 0; i < x.rows; ++i) array.view()(i, j) = x(i, j).real();
  }
  return array;
}

Wide diagonal(const Wide& values, int rows, int cols) {
  return {rows, cols, [&](int i, int j) { return i == j ? values(i, 0) : 0; }};
}

/// Q * x, for the reflectors below the diagonal of `factors`.
Wide times_q(const Wide& factors, const Wide& tau, Wide x) {
  for (int k = tau.rows - 1; k >= 0; --k) {
    const Wide v(x.rows, 1, [&](int i, int) { return i < k ? 0 : i == k ? 1 : factors(i, k); });
    const Wide sums = v.op('C') * x;
    x = {x.rows, x.cols, [&](int i, int j) { return x(i, j) - tau(k, 0) * v(i, 0) * sums(0, j); }};
  }
  return x;
}

/// The scalar factors that make the first `count` reflectors orthogonal.
Array scalar_factors(const Wide& factors, int count) {
  const Wide v = factors.triangle('L', 'U');
  const Wide squares = v.op('C') * v;
  return array_of({count, 1, [&](int k, int) { return 2.0 / squares(k, k); }});
}

void expect_close(const Wide& got, const Wide& want) {
  EXPECT_TRUE(close<double>(got, want, 4 * want.norm()));
}

// The pair's eigenvalues are 1 to 7, and the range holds 3, 4 and 5.
Example sygvx() {
  constexpr int n = 7;
  Random random(1);
  const Wide reflectors = matrix(n, n).view();
  const Wide x = times_q(reflectors, scalar_factors(reflectors, n).view(),
                         Wide(random_triangle<double>(random, n, 'U').view()).triangle('U'));
  const Wide values(n, 1, [](int i, int) { return i + 1; });
  const Wide a = x.op('C') * diagonal(values, n, n) * x, b = x.op('C') * x;
  const auto upper = [](const Wide& full) {
    return array_of(
        {n, n, [&](int i, int j) { return i <= j ? full(i, j) : not_a_number<double>(); }});
  };
  return {{.routine = &lapack::sygvx, .pair_type = 1, .selection = {{0, n}, 2.5, 5.5}},
          {upper(a), upper(b), matrix(n, 1), matrix(n, n), none()},
          [=](Arrays& /*given*/, Arrays& after) {
            const Wide z = Wide(after.vectors.view()).leading(n, 3);
            const Wide found = Wide(after.values.view()).leading(3, 1);
            EXPECT_EQ(after.found, 3);
            EXPECT_THAT(after.failures, ::testing::ElementsAre(0, 0, 0, -1, -1, -1, -1, -1));
            expect_close(found, {3, 1, [](int i, int) { return i + 3; }});
            expect_close(a * z, b * z * diagonal(found, 3, 3));
            expect_close(z.op('C') * b * z, Wide::identity(3));
            expect_close(Wide(after.b.view()).from_cholesky('U'), b);
          }};
}

Example gesdd(int m, int n, int vectors) {
  return {{.routine = &lapack::gesdd},
          {matrix(m, n), none(), matrix(std::min(m, n), 1), matrix(m, vectors), matrix(n, n)},
          [=](Arrays& given, Arrays& after) {
            const Wide u = after.vectors.view(), vt = after.right_vectors.view();
            expect_close(u * diagonal(after.values.view(), vectors, n) * vt, given.a.view());
            expect_close(u.op('C') * u, Wide::identity(vectors));
            expect_close(vt * vt.op('C'), Wide::identity(n));
          }};
}

Example geqrf(int m, int n) {
  return {{.routine = &lapack::geqrf},
          {matrix(m, n), none(), matrix(n, 1), none(), none()},
          [](Arrays& given, Arrays& after) {
            const Wide factors = after.a.view();
            expect_close(times_q(factors, after.values.view(), factors.triangle('U')),
                         given.a.view());
          }};
}

Example orgqr(int m, int n) {
  Array a = matrix(m, n);
  return {{.routine = &lapack::orgqr},
          {a, none(), scalar_factors(a.view(), n - 1), none(), none()},
          [=](Arrays& given, Arrays& after) {
            const Wide identity(m, n, [](int i, int j) { return i == j ? 1 : 0; });
            expect_close(after.a.view(), times_q(given.a.view(), given.values.view(), identity));
          }};
}

Example ormqr(int m, int k, int columns) {
  Array a = matrix(m, k);
  return {{.routine = &lapack::ormqr},
          {a, matrix(m, columns), scalar_factors(a.view(), k), none(), none()},
          [](Arrays& given, Arrays& after) {
            expect_close(after.b.view(),
                         times_q(given.a.view(), given.values.view(), given.b.view()));
            EXPECT_TRUE(same(after.a, given.a));
          }};
}

Example gels(int m, int n) {
  return {{.routine = &lapack::gels},
          {matrix(m, n), matrix(m, 2), matrix(n, 1), none(), none()},
          [=](Arrays& given, Arrays& after) {
            const Wide a = given.a.view(), x = Wide(after.b.view()).leading(n, 2);
            expect_close(a.op('C') * (a * x), a.op('C') * given.b.view());
          }};
}

// Each of three columns is there twice, and the least solution treats both copies alike.
Example gelsd(int m) {
  const Wide half = matrix(m, 3).view();
  const Wide a(m, 6, [&](int i, int j) { return half(i, j % 3); });
  return {{.routine = &lapack::gelsd, .tolerance = 1e-9},
          {array_of(a), matrix(m, 2), matrix(6, 1), none(), none()},
          [=](Arrays& given, Arrays& after) {
            const Wide x = Wide(after.b.view()).leading(6, 2);
            EXPECT_EQ(after.found, 3);
            expect_close(a.op('C') * (a * x), a.op('C') * given.b.view());
            expect_close(x, {6, 2, [&](int i, int j) { return x(i % 3, j); }});
          }};
}

lapack::Call call_on(Arrays& arrays, lapack::Call call) {
  call.a = matrix_of(arrays.a);
  call.b = matrix_of(arrays.b);
  call.values = matrix_of(arrays.values);
  call.vectors = matrix_of(arrays.vectors);
  call.right_vectors = matrix_of(arrays.right_vectors);
  call.info = {&arrays.info};
  call.found = {&arrays.found};
  call.failures = {arrays.failures.data()};
  call.work = {&arrays.work};
  return call;
}

/// Checks that the result is right if it is done, and else that no byte has changed.
Outcome run(Example& example, TestEngine& engine, bool in_tiles = false) {
  Arrays& given = example.given;
  Arrays after = given;
  const lapack::Call call = call_on(after, example.options);
  Stages stages = in_tiles ? call.describe().stages_in_tiles() : Stages();
  if (stages.empty()) stages = call.describe().stages();
  const Outcome outcome = engine.Engine::run({stages, cpu_kernel_beside()}, engine.tuning);
  for (const auto array :
       {&Arrays::a, &Arrays::b, &Arrays::values, &Arrays::vectors, &Arrays::right_vectors}) {
    const std::span now((after.*array).values()), before((given.*array).values());
    if (outcome == Outcome::done) {
      EXPECT_TRUE(std::ranges::equal(now, before, [](double x, double y) {
        return std::isnan(x) == std::isnan(y);
      })) << "a NaN was written, or what is not the routine's was";
    } else {
      EXPECT_TRUE(std::ranges::equal(std::as_bytes(now), std::as_bytes(before)));
    }
  }
  if (outcome == Outcome::done) {
    EXPECT_EQ(after.info, 0);
    example.check(given, after);
  } else {
    EXPECT_EQ(std::tie(after.failures, after.found, after.info, after.work),
              std::tie(given.failures, given.found, given.info, given.work));
  }
  return outcome;
}

DeviceStats total(const TestEngine& engine) {
  DeviceStats sum;
  for (const DeviceStats& device : engine.stats()) sum.add(device);
  return sum;
}

/// Fails the first device operation, then the second, and so on, until a call outlives its fault.
void fail_each_operation(Example example, int devices, Fault fault) {
  for (Index failing = 1; !::testing::Test::HasFailure(); ++failing) {
    SCOPED_TRACE(concat("operation ", failing, " on ", devices, " devices"));
    Sabotage sabotage{.failing_operation = failing, .fault = fault};
    TestEngine engine(sabotage, devices, 4);
    Messages messages;
    const Outcome outcome = run(example, engine);
    EXPECT_EQ(sabotage.misplaced_panels, 0);
    EXPECT_EQ(outcome == Outcome::done, devices > 1 || !sabotage.has_struck());
    EXPECT_EQ(total(engine).tasks, outcome == Outcome::done ? 1 : 0);
    if (!sabotage.has_struck()) {
      EXPECT_GT(failing, 10);
      EXPECT_EQ(sabotage.opened, 1);
      EXPECT_EQ(messages.text(), "");
      return;
    }
    EXPECT_EQ(sabotage.lost, fault == Fault::fatal ? 1 : 0);
    EXPECT_THAT(messages.text(), ::testing::HasSubstr("sabotage"));
    EXPECT_EQ(messages.lines(), 1);
  }
}

struct Driver {
  const char* name;
  Example (*example)();
};

class EachFamily : public ::testing::TestWithParam<Driver> {};

TEST_P(EachFamily, AFaultLeavesTheRightResultOrNone) {
  fail_each_operation(GetParam().example(), 1, Fault::recoverable);
  fail_each_operation(GetParam().example(), 2, Fault::fatal);
}

TEST_P(EachFamily, TakesJustTheMemoryThatItReports) {
  Example example = GetParam().example();
  Sabotage unlimited;
  TestEngine roomy(unlimited, 1, 4);
  ASSERT_EQ(run(example, roomy), Outcome::done);
  const DeviceStats stats = total(roomy);
  EXPECT_GT(stats.bytes_up, 0);
  EXPECT_GT(stats.bytes_down, 0);

  for (const Index cap : {stats.peak_bytes, stats.peak_bytes - 1}) {
    const bool fits = cap == stats.peak_bytes;
    Sabotage sabotage;
    TestEngine engine(sabotage, 2, 4, MemoryCap{cap});
    Messages messages;
    EXPECT_EQ(run(example, engine), fits ? Outcome::done : Outcome::no_memory);
    EXPECT_EQ(sabotage.peak_tile_bytes, fits ? cap : 0);
    const bool warns =
        !fits && call_on(example.given, example.options).describe().stages_in_tiles().empty();
    EXPECT_EQ(messages.lines(), warns ? 1 : 0);
    if (!warns) continue;
    EXPECT_THAT(messages.text(), ::testing::HasSubstr(concat("needs ", cap + 1, " bytes")));
  }
}

INSTANTIATE_TEST_SUITE_P(WholeTasks, EachFamily,
                         ::testing::Values(Driver{"sygvx", sygvx},
                                           Driver{"gesdd", [] { return gesdd(5, 9, 5); }},
                                           Driver{"gels", [] { return gels(9, 5); }},
                                           Driver{"gelsd", [] { return gelsd(9); }}),
                         [](const auto& driver) { return std::string(driver.param.name); });

class InStrips : public ::testing::TestWithParam<Driver> {};

TEST_P(InStrips, AFaultLeavesTheRightResultOrNone) {
  Example example = GetParam().example();
  for (const auto& [devices, fault] : {std::pair(1, Fault::recoverable), {2, Fault::fatal}}) {
    for (Index failing = 1; !HasFailure(); failing += fault_stride) {
      SCOPED_TRACE(concat("operation ", failing, " on ", devices, " devices"));
      Sabotage sabotage{.failing_operation = failing, .fault = fault};
      TestEngine engine(sabotage, devices, 2);
      Messages messages;
      const Outcome outcome = run(example, engine, /*in_tiles=*/true);
      EXPECT_EQ(sabotage.misplaced_panels, 0);
      EXPECT_TRUE(outcome == Outcome::done || (devices == 1 && sabotage.has_struck()));
      if (sabotage.has_struck()) continue;
      for (const DeviceStats& device : engine.stats()) EXPECT_GT(device.tasks, 0);
      break;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Qr, InStrips,
                         ::testing::Values(Driver{"geqrf", [] { return geqrf(9, 7); }},
                                           Driver{"orgqr", [] { return orgqr(11, 10); }},
                                           Driver{"ormqr", [] { return ormqr(9, 5, 7); }},
                                           Driver{"gels", [] { return gels(9, 5); }},
                                           Driver{"gesdd", [] { return gesdd(11, 5, 5); }},
                                           Driver{"gelsd", [] { return gelsd(13); }}),
                         [](const auto& driver) { return std::string(driver.param.name); });

TEST(WholeTasks, LongColumnsTravelInBands) {
  for (const auto example_of_size : {geqrf, orgqr, gels}) {
    Example example = example_of_size(2 * max_tile_edge + 7, 3);
    Sabotage sabotage;
    TestEngine engine(sabotage, 1, 4);
    EXPECT_EQ(run(example, engine), Outcome::done);
    EXPECT_GE(total(engine).bytes_up, matrix_of(example.given.a).value_bytes() / 2);
  }
}

TEST(WholeTasks, AnyBandMayFail) {
  fail_each_operation(gels(max_tile_edge + 7, 2), 1, Fault::recoverable);
}

TEST(WholeTasks, ANanInAnyBandLeavesTheCallToTheCpu) {
  for (const Index row : {Index{0}, max_tile_edge}) {
    Example example = gels(max_tile_edge + 1, 2);
    example.given.a.view()(row, 1) = not_a_number<double>();
    Sabotage sabotage;
    TestEngine engine(sabotage, 1, 4);
    EXPECT_EQ(run(example, engine), Outcome::unsupported);
  }
}

}  // namespace
}  // namespace tileblas::test::whole_tasks
