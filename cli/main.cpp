#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <span>

#include "cli/commands.hpp"
#include "frontend/settings/settings.hpp"

namespace tileblas::cli {
namespace {

constexpr int usage_error = 2;

/// Tells "tileblas itself failed" from any usual status of the program, as env and timeout do.
constexpr int own_failure = 125;

using Flags = std::map<std::string, std::string>;

/// A flag for each setting: --cpu-blas for TILEBLAS_CPU_BLAS.
void add_setting_flags(CLI::App& command, Flags& flags) {
  for (const SettingInfo& setting : known_settings()) {
    if (setting.name == "RUN_FOLDER") continue;
    std::string flag = "--" + lower_case(setting.name);
    std::ranges::replace(flag, '_', '-');
    const auto keep = [&flags, name = variable_name(setting.name)](const std::string& value) {
      flags[name] = value;
    };
    const std::string help = concat(setting.accepts, " (default: ", setting.fallback, ')');
    if (setting.name == "STRICT") {
      command.add_flag_function(
          flag, [keep](std::int64_t on) { keep(on > 0 ? "1" : "0"); },
          "stop where a wanted GPU is missing or fails");
    } else {
      command.add_option_function<std::string>(flag, keep, help)->type_name("VALUE")->take_last();
    }
  }
}

/// A bad value is named here, once, and not by every process that the program starts.
void drop_bad_settings() {
  for (const std::string_view entry : environment_entries()) {
    const std::vector<std::string> complaints = parse_settings({&entry, 1}).complaints;
    if (complaints.empty()) continue;
    log::warn(complaints.front());
    unsetenv(std::string(entry.substr(0, entry.find('='))).c_str());
  }
}

/// The parser knows only --strict and --strict=1. So both words of --strict 1 become the latter,
/// which leaves every other word in its place.
std::vector<const char*> with_strict_joined(std::span<char*> given) {
  std::vector<const char*> words(given.begin(), given.end());
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string_view value = words[i];
    if (std::string_view(words[i - 1]) == "--strict" && (value == "0" || value == "1"))
      words[i - 1] = words[i] = value == "1" ? "--strict=1" : "--strict=0";
  }
  return words;
}

int main(int argc, char** argv) {
  // The sweep has its own parser, since it must build where this one's library is missing.
  if (argc > 1 && std::string_view(argv[1]) == "bench") return bench({argv + 2, argv + argc});
  if (argc > 1 && std::string_view(argv[1]) == "python") return for_python({argv + 2, argv + argc});

  CLI::App app("A drop-in BLAS that runs large products and solvers on the GPUs.", "tileblas");
  app.set_version_flag("--version", "tileblas " TILEBLAS_VERSION);
  app.require_subcommand(0, 1);
  Flags flags;

  CLI::App& run_command =
      *app.add_subcommand("run", "Run a program under tileblas, and say what it did");
  RunOptions options;
  std::vector<std::string> program;
  run_command.add_flag("-q,--quiet", options.is_quiet, "print no summary");
  run_command.add_flag("--mkl-names", options.takes_mkl_names,
                       "also take MKL's dgemm, DGEMM and so on");
  add_setting_flags(run_command, flags);
  run_command.add_option("PROGRAM", program, "the program and its arguments, after --");
  run_command.positionals_at_end();

  CLI::App& doctor_command = *app.add_subcommand(
      "doctor", "Check this machine; the status is 0 if all is well, and else 1");
  bool as_json = false;
  doctor_command.add_flag("--json", as_json, "print the findings as JSON");
  add_setting_flags(doctor_command, flags);

  app.add_subcommand("bench", "Time tileblas beside its peers; see tileblas bench --help");

  // What follows -- is the program's, whatever it looks like.
  char** const own_end = std::find(argv, argv + argc, std::string_view("--"));
  try {
    const std::vector<const char*> words = with_strict_joined({argv, own_end});
    app.parse(static_cast<int>(words.size()), words.data());
    if (!program.empty()) {
      // Without --, the parser has only told where the program begins.
      program.assign(own_end - program.size(), argv + argc);
    } else if (own_end != argv + argc) {
      program.assign(own_end + 1, argv + argc);
    }
    if (run_command && program.empty()) throw CLI::RequiredError("A program to run");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : usage_error;
  }

  for (const auto& [name, value] : flags) setenv(name.c_str(), value.c_str(), /*overwrite=*/1);
  if (doctor_command) return doctor(as_json);
  if (!run_command) {
    std::cerr << app.help();
    return usage_error;
  }
  log::set_level(parse_settings(environment_entries()).settings.log);
  drop_bad_settings();
  return run(program, options);
}

}  // namespace
}  // namespace tileblas::cli

int main(int argc, char** argv) {
  try {
    return tileblas::cli::main(argc, argv);
  } catch (const std::exception& error) {
    tileblas::log::write_line(error.what());
    return tileblas::cli::own_failure;
  }
}
