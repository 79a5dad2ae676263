#include <future>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "frontend/route.hpp"
#include "runtime/support/text.hpp"

namespace tileblas::cli {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::optional<std::string>& text) { return text ? Json(*text) : Json(); }

void print_json(const Findings& findings) {
  Json json{{"version", TILEBLAS_VERSION},
            {"ok", findings.problems.empty()},
            {"library", library_file().native()},
            {"driver", or_null(findings.driver)},
            {"driver_cuda", or_null(findings.driver_cuda)},
            {"toolkit", or_null(findings.toolkit)},
            {"cublas", or_null(findings.cublas)},
            {"cusolver", or_null(findings.cusolver)},
            {"keeping", findings.keeping},
            {"cpu_blas", or_null(findings.cpu_blas)},
            {"cores", findings.usable_cores}};
  for (const char* list : {"gpus", "checks", "problems"}) json[list] = Json::array();
  for (const auto& [info, pci_address, near_cores] : findings.gpus) {
    json["gpus"].push_back({{"ordinal", json["gpus"].size()},
                            {"name", info.name},
                            {"memory_bytes", info.memory_bytes},
                            {"pci_address", pci_address},
                            {"near_cores", near_cores},
                            {"peers", info.peers}});
  }
  for (const auto& [device, passed] : findings.checks)
    json["checks"].push_back({{"device", device}, {"passed", passed}});
  for (const auto& [cause, cure] : findings.problems)
    json["problems"].push_back({{"cause", cause}, {"cure", cure}});
  for (const auto& [name, value, is_default] : findings.settings) {
    json["settings"][name] = {{"value", value}, {"default", is_default}};
  }
  // A path need not be UTF-8.
  std::cout << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

/// "0-7, 16-23"
std::string ranges(const std::vector<int>& numbers, const char* if_empty) {
  std::string text;
  for (auto first = numbers.begin(); first != numbers.end();) {
    auto last = first;
    while (last + 1 != numbers.end() && last[1] == *last + 1) ++last;
    text += concat(text.empty() ? "" : ", ", *first, last == first ? "" : concat('-', *last));
    first = last + 1;
  }
  return text.empty() ? if_empty : text;
}

template <class... Parts>
void print_row(const std::string& label, const Parts&... parts) {
  std::cout << std::left << std::setw(10) << label << ' ' << concat(parts...) << '\n';
}

void print_text(const Findings& findings) {
  print_row("tileblas", TILEBLAS_VERSION, ", ", library_file().native());
  print_row("driver", findings.driver.value_or(findings.driver_cuda ? "unknown" : "none"),
            findings.driver_cuda ? ", for CUDA up to " + *findings.driver_cuda : "");
  print_row("toolkit", findings.toolkit.value_or("none"));
  if (findings.cublas) print_row("cuBLAS", *findings.cublas);
  if (findings.cusolver)
    print_row("cuSOLVER", *findings.cusolver,
              " (for Cholesky, eigenproblems, SVD, QR and least squares)");
  int ordinal = 0;
  for (const auto& [info, pci_address, near_cores] : findings.gpus) {
    print_row(concat("GPU ", ordinal++), info.name, ", ", info.memory_bytes >> 20, " MiB, at ",
              pci_address, "; near cores: ", ranges(near_cores, "unknown"),
              "; peers: ", ranges(info.peers, "none"));
  }
  print_row("keeping", findings.keeping,
            findings.keeping == "usable"
                ? " (of unchanged operands, between calls)"
                : concat(". A matrix that is used again gains little; ", cure_for_keeping));
  print_row("cores", findings.usable_cores);
  print_row("CPU BLAS", findings.cpu_blas.value_or("none"),
            " (a program keeps its own, if it has one)");
  const char* label = "settings";
  for (const auto& [name, value, is_default] : findings.settings) {
    if (name != "TILEBLAS_RUN_FOLDER")
      print_row(std::exchange(label, ""), name, '=', value, is_default ? " (default)" : "");
  }
  for (const auto& [device, passed] : findings.checks)
    print_row("product", device, passed ? ": right" : ": FAILED");

  for (const auto& [cause, cure] : findings.problems)
    std::cout << "\nProblem: " << cause << "\n   Cure: " << cure << '\n';
  if (findings.problems.empty()) std::cout << "\nNo problem found.\n";
}

}  // namespace

int doctor(bool as_json) {
  // As in the library, CUDA never runs on the main thread.
  const Findings findings = std::async(std::launch::async, examine).get();
  as_json ? print_json(findings) : print_text(findings);
  return findings.problems.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace tileblas::cli
