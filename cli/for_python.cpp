// What the Python package asks of the command, so that it need not start CUDA in its own process.
#include <future>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "cli/summary.hpp"
#include "frontend/settings/settings.hpp"
#include "frontend/telemetry/run_counts.hpp"

namespace tileblas::cli {

int for_python(const std::vector<std::string>& words) {
  const Settings settings = parse_settings(environment_entries()).settings;
  if (words == std::vector<std::string>{"count"}) {
    if (!prepare_for_totals(settings.run_folder)) return EXIT_FAILURE;
    if (const RunCounts::Mapping counts = RunCounts::map(settings.run_folder))
      counts->skips_tiny_calls = true;
    return EXIT_SUCCESS;
  }
  if (words == std::vector<std::string>{"check"}) {
    if (const auto problem = std::async(std::launch::async, why_no_gpu, settings).get())
      std::cout << problem->cause << "; " << problem->cure << '\n';
    return EXIT_SUCCESS;
  }
  if (words.size() != 2 || words[0] != "summary")
    throw std::runtime_error("this subcommand is for the Python package; see python -m tileblas");
  std::cout << summarise(read_totals(settings.run_folder), std::stod(words[1]));
  return EXIT_SUCCESS;
}

}  // namespace tileblas::cli
