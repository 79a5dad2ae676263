#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <thread>

#include "testing/suite/by_name.hpp"

namespace tileblas::test {
namespace {

using ::testing::HasSubstr;

/// Puts back the suite's own settings afterwards.
class Api : public ::testing::Test {
 protected:
  Api() { tileblas_reset_stats(); }
  ~Api() override {
    for (const char* name :
         {"TILEBLAS_OFFLOAD", "TILEBLAS_DEVICES", "TILEBLAS_TILE", "TILEBLAS_MEMORY"}) {
      EXPECT_EQ(tileblas_set(name, std::getenv(name)), 0);
    }
  }

  static void multiply(const Form& form = {}, std::string_view route = "offloaded") {
    Random random(1);
    Level3<double> problem(random, form, {40, 40, 40});
    Arguments<double>::of(problem).call(fortran, route);
    EXPECT_TRUE(same(problem.c, problem.want));
  }

  static tileblas_stats stats(const char* routine) {
    tileblas_stats totals{};
    EXPECT_EQ(tileblas_get_stats(routine, &totals), 0);
    return totals;
  }

  static std::string report() {
    std::string text(tileblas_get_report(nullptr, 0), '?');
    tileblas_get_report(text.data(), text.size() + 1);
    return text;
  }
};

TEST_F(Api, CountsEachRoutineUntilAReset) {
  multiply();
  multiply({"syrk"});
  tileblas_set("offload", "never");
  std::jthread([] { multiply({}, "disabled"); }).join();
  EXPECT_EQ(stats("dgemm").calls, 2);
  EXPECT_EQ(stats("dgemm").offloaded, 1);
  EXPECT_EQ(stats(nullptr).flops, (2 + 2 + 1) * 40 * 40 * 40);
  EXPECT_GT(stats("dsyrk").seconds, 0);
  EXPECT_THAT(report(), HasSubstr(R"("declined": {"disabled": 1})"));

  tileblas_reset_stats();
  EXPECT_EQ(stats(nullptr).calls, 0);
  EXPECT_THAT(report(), ::testing::Not(::testing::ContainsRegex("\"(tasks|bytes_up)\": [1-9]")));
}

TEST_F(Api, TinyCallsAreCountedUnderTheirOwnRoutes) {
  tileblas_set("OFFLOAD", "auto");
  for (const std::string& routine : routines(false)) multiply({routine}, "small");
  EXPECT_EQ(stats(nullptr).calls, 8);
  EXPECT_EQ(stats("dtrsm").flops, 40 * 40 * 40);
  double c = 1;
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 1, 1, 1, 0, &c, 1, &c, 1, 2, &c, 1);
  EXPECT_STREQ(tileblas_last_route(), "empty");
}

TEST_F(Api, CountsEveryCallOfManyThreads) {
  tileblas_set("OFFLOAD", "auto");
  std::vector<std::jthread> threads(50);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      double c = 0;
      const double x = 1;
      for (int call = 0; call < 500; ++call) {
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 1, 1, 1, 1, &x, 1, &x, 1, 1, &c, 1);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(stats("dgemm").calls, 50 * 500);
  EXPECT_EQ(stats("dgemm").flops, 2 * 50 * 500);
}

TEST_F(Api, AReportIsCutToItsBuffer) {
  std::string buffer = "0123456789";
  EXPECT_EQ(tileblas_get_report(buffer.data(), 5), report().size());
  EXPECT_EQ(buffer, std::string("{\"ve\0"
                                "56789",
                                10));
}

TEST_F(Api, SettingsApplyFromTheNextCall) {
  multiply();
  for (const auto& [name, value, route] : {std::array{"OFFLOAD", " 41 ", "small"},
                                           {"Offload", "40", "offloaded"},
                                           {"TILEBLAS_DEVICES", "none", "no_device"},
                                           {"DEVICES", "host", "offloaded"}}) {
    ASSERT_EQ(tileblas_set(name, value), 0);
    multiply({}, route);
  }
  tileblas_set("TILE", "8");
  tileblas_set("MEMORY", "2K");
  tileblas_reset_stats();
  multiply();
  EXPECT_THAT(report(), ::testing::ContainsRegex(R"("host", "tasks": 25,.*"peak_bytes": 2048)"));
}

TEST_F(Api, AMistakeIsNamedAndChangesNothing) {
  multiply();
  for (const auto& [name, value, cause] : {std::array{"OFFLOAD", "sometimes", "it takes auto"},
                                           {"OFLOAD", "", "not a setting"},
                                           {"REPORT=out.json", nullptr, "not a setting"},
                                           {nullptr, nullptr, "not a setting"},
                                           {"CPU_BLAS", "libblas.so.3", "first BLAS call"}}) {
    ::testing::internal::CaptureStderr();
    EXPECT_EQ(tileblas_set(name, value), -1);
    EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr(cause));
  }
  tileblas_stats unused{};
  EXPECT_EQ(tileblas_get_stats("ddot", &unused), -1);
  multiply();
}

TEST_F(Api, SettingsMayChangeDuringOtherThreadsCalls) {
  tileblas_set("DEVICES", "host");
  const std::jthread meddler([](const std::stop_token& stop) {
    for (int turn = 0; !stop.stop_requested(); ++turn) {
      tileblas_set("DEVICES", turn % 2 == 0 ? "host,host" : "host");
      tileblas_set("TILE", turn % 3 == 0 ? "9" : "20");
      report();
    }
  });
  for (int call = 0; call < 10; ++call) multiply({"trsm"});
}

}  // namespace
}  // namespace tileblas::test
