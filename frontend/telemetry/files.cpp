#include "frontend/telemetry/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "runtime/support/file.hpp"
#include "runtime/support/log.hpp"

namespace tileblas {

Path with_process_id(std::string_view path) {
  Path expanded;
  for (auto at = path.find("%p"); at != std::string_view::npos; at = path.find("%p")) {
    append(expanded, path.substr(0, at), getpid());
    path.remove_prefix(at + 2);
  }
  expanded += path;
  return expanded;
}

std::optional<int> standard_stream_at(const Path& path) {
  struct stat named {};
  struct stat open {};
  if (stat(path.c_str(), &named) != 0) return std::nullopt;
  for (const int stream : {STDERR_FILENO, STDOUT_FILENO}) {
    if (fstat(stream, &open) == 0 && open.st_dev == named.st_dev && open.st_ino == named.st_ino)
      return stream;
  }
  return std::nullopt;
}

bool write_file(const Path& path, std::string_view text) {
  if (const std::optional<int> stream = standard_stream_at(path)) {
    std::fflush(*stream == STDERR_FILENO ? stderr : stdout);
    return write_all(*stream, text);
  }
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  return file && write_all(file.get(), text);
}

void warn_of_unwritable(const char* variable, std::string_view path) {
  std::array<char, 128> buffer{};
  const log::Line message("cannot write ", variable, '=', path, ": ",
                          strerror_r(errno, buffer.data(), buffer.size()));
  if (log::is_new_cause(message.view())) log::warn(message.view());
}

}  // namespace tileblas
