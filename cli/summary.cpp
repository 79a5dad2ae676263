#include "cli/summary.hpp"

#include <fstream>
#include <iomanip>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <utility>

#include "frontend/routing/route.hpp"
#include "runtime/matrix.hpp"

namespace tileblas::cli {
namespace {

struct Sum {
  Index calls = 0;
  Index offloaded = 0;
  double flops = 0;
  double seconds = 0;
  std::map<std::string, Index> declined;

  void add(const nlohmann::json& entry) {
    calls += entry.at("calls").get<Index>();
    offloaded += entry.at("offloaded").get<Index>();
    flops += entry.at("flops").get<double>();
    seconds += entry.at("seconds").get<double>();
    for (const auto& route : entry.at("declined").items())
      declined[route.key()] += route.value().get<Index>();
  }
};

std::map<std::string, Sum> read_reports(const std::filesystem::path& folder) {
  std::map<std::string, Sum> routines;
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(folder, ignored)) {
    try {
      const auto report = nlohmann::json::parse(std::ifstream(file.path()));
      for (const auto& entry : report.at("routines").items())
        routines[entry.key()].add(entry.value());
    } catch (const nlohmann::json::exception&) {
      continue;  // A process that lives on may be writing it just now.
    }
  }
  return routines;
}

constexpr const char* no_calls =
    R"(tileblas: saw no level-3 BLAS call, and none of its LAPACK routines. Likely causes:
  - The program multiplies no matrices, or uses only levels 1 and 2, as R's lm, qr and cor do.
  - It finds eigenvalues, an SVD or a QR with OpenBLAS's or MKL's LAPACK, which bypass the BLAS.
  - Its BLAS is linked statically, or opened by name, as Julia's is.
  - It ran on another node or in a container, is set-user-ID, or cleared its environment.
  - Its calls were in processes that ended through _exit or exec, as Python's multiprocessing
    workers do. Those write no report, but --log calls shows each call at once.
)";

}  // namespace

std::string summarise(const std::filesystem::path& folder, bool was_killed) {
  const std::map<std::string, Sum> routines = read_reports(folder);
  const char* const lost =
      was_killed ? "tileblas: a signal ended the program, so its own calls are not counted.\n" : "";
  if (routines.empty()) return was_killed ? lost : no_calls;

  std::ostringstream text;
  text << lost << "tileblas: routine      calls  offloaded    seconds  TFLOP/s  stayed on the CPU\n"
       << std::fixed << std::setprecision(3);
  std::set<std::string> reasons;
  for (const auto& [name, sum] : routines) {
    text << "          " << std::left << std::setw(7) << name << std::right << std::setw(11)
         << sum.calls << std::setw(11) << sum.offloaded << std::setw(11) << sum.seconds
         << std::setw(9) << (sum.seconds > 0 ? sum.flops / sum.seconds / 1e12 : 0);
    const char* separator = "  ";
    for (const auto& [reason, count] : sum.declined) {
      text << std::exchange(separator, ", ") << count << ' ' << reason;
      reasons.insert(reason);
    }
    text << '\n';
  }
  for (const auto& [route, name, meaning] : routes) {
    if (reasons.contains(name)) text << "          " << name << ": " << meaning << '\n';
  }
  return text.str();
}

}  // namespace tileblas::cli
