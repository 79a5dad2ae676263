#include "frontend/telemetry/files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "runtime/support/text.hpp"

namespace tileblas {

std::string with_process_id(std::string path) {
  for (auto at = path.find("%p"); at != std::string::npos; at = path.find("%p", at)) {
    path.replace(at, 2, concat(getpid()));
  }
  return path;
}

std::optional<int> standard_stream_at(const std::string& path) {
  struct stat named {};
  struct stat open {};
  if (stat(path.c_str(), &named) != 0) return std::nullopt;
  for (const int stream : {STDERR_FILENO, STDOUT_FILENO}) {
    if (fstat(stream, &open) == 0 && open.st_dev == named.st_dev && open.st_ino == named.st_ino)
      return stream;
  }
  return std::nullopt;
}

bool write_file(const std::string& path, const std::string& text) {
  if (const std::optional<int> stream = standard_stream_at(path)) {
    std::FILE* const file = *stream == STDERR_FILENO ? stderr : stdout;
    return std::fputs((text + '\n').c_str(), file) >= 0 && std::fflush(file) == 0;
  }
  std::ofstream file(path);
  file << text << '\n';
  file.close();
  return file.good();
}

}  // namespace tileblas
