// The subcommands of `tileblas`. Each returns the exit status, or throws a message for the user.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tileblas::cli {

/// The prefix that this program is installed in, or the build folder.
inline std::filesystem::path prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

/// The name that programs record, so it is there even without the development files.
inline std::filesystem::path library_file() { return prefix() / "lib" / "libtileblas.so.0"; }

struct RunOptions {
  bool is_quiet = false;
  bool takes_mkl_names = false;
};

/// If a signal ends the program, the same signal ends this process.
int run(const std::vector<std::string>& command, RunOptions options);

int doctor(bool as_json);

int bench(const std::vector<std::string>& arguments);

/// `count` prepares TILEBLAS_RUN_FOLDER, and `summary SECONDS` prints what it holds. `check` prints
/// why no GPU can be used, if none can.
int for_python(const std::vector<std::string>& words);

}  // namespace tileblas::cli
