#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <system_error>

#include "cli/child.hpp"
#include "cli/commands.hpp"
#include "cli/summary.hpp"
#include "runtime/support/log.hpp"

namespace tileblas::cli {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void set_list(const char* name, const std::string& first, const std::string& second) {
  setenv(name, concat(first, first.empty() || second.empty() ? "" : ":", second).c_str(), 1);
}

/// Ours comes first, so that a preloaded CPU BLAS stands behind it.
void preload(fs::path library) {
  if (!fs::exists(library))
    throw std::runtime_error(library.native() + " is missing; reinstall tileblas");
  if (library.native().find(':') != std::string::npos) {
    throw std::runtime_error(
        concat("the loader cannot take a path with a colon: ", library.native()));
  }
  // LD_PRELOAD is also split at spaces, but the search path is not.
  if (library.native().find(' ') != std::string::npos) {
    set_list("LD_LIBRARY_PATH", variable("LD_LIBRARY_PATH"), library.parent_path());
    library = library.filename();
  }
  set_list("LD_PRELOAD", library, variable("LD_PRELOAD"));
}

class TemporaryFolder {
 public:
  /// The path is empty if there is no place for one.
  TemporaryFolder() {
    for (const std::string& parent : {variable("TMPDIR"), std::string("/tmp")}) {
      std::string name = parent + "/tileblas-XXXXXX";
      if (parent.empty() || mkdtemp(name.data()) == nullptr) continue;
      path_ = fs::absolute(name);
      return;
    }
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    if (!path_.empty()) fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

int run_with_summary(const std::vector<std::string>& command) {
  const TemporaryFolder folder;
  if (folder.path().empty() || !prepare_for_totals(folder.path())) {
    log::warn("cannot make a file in TMPDIR or /tmp, so there will be no summary");
    return run_child(command);
  }
  setenv("TILEBLAS_RUN_FOLDER", folder.path().c_str(), 1);
  const auto start = std::chrono::steady_clock::now();
  const int status = run_child(command);
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  RunTotals totals = read_totals(folder.path());
  if (WIFSIGNALED(status)) {
    log::write_line("a signal ended the program, so a call that it was making is not counted");
    if (totals.is_empty()) return status;
  }
  std::cerr << summarise(std::move(totals), wall.count());
  return status;
}

}  // namespace

int run(const std::vector<std::string>& command, RunOptions options) {
  if (options.takes_mkl_names) preload(prefix() / "lib" / "tileblas" / "libtileblas-mkl-names.so");
  preload(library_file());
  // ASan wants to be first in case a library replaces malloc, which ours does not.
  set_list("ASAN_OPTIONS", "verify_asan_link_order=0", variable("ASAN_OPTIONS"));
  // The program's processes may start in other folders.
  for (const char* name : {"TILEBLAS_REPORT", "TILEBLAS_TRACE"}) {
    if (const std::string path(trim(variable(name))); !path.empty())
      setenv(name, fs::absolute(path).c_str(), 1);
  }
  try {
    if (options.is_quiet) become(command);
    return end_like(run_with_summary(command));
  } catch (const std::system_error& error) {
    const bool has_stray_words = std::ranges::count(command, "--") > 0;
    log::write_line(concat(
        error.what(),
        has_stray_words ? "; if that is part of a flag's value, put the value in quotes" : ""));
    return error.code() == std::errc::no_such_file_or_directory ? 127 : 126;  // As a shell does.
  }
}

int bench(const std::vector<std::string>& arguments) {
  std::vector<std::string> command{prefix() / "bin" / "tileblas-bench"};
  if (!fs::exists(command.front())) {
    throw std::runtime_error(
        command.front() +
        " is missing; use the wheel, or rebuild tileblas with Google Benchmark installed");
  }
  command.insert(command.end(), arguments.begin(), arguments.end());
  become(command);
}

}  // namespace tileblas::cli
