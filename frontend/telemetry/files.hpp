#pragma once

#include <optional>
#include <string>

namespace tileblas {

/// `path` with each %p replaced by the process id.
std::string with_process_id(std::string path);

/// The descriptor of stdout or stderr, if `path` is where it goes, as /dev/stderr is. Opening such
/// a path anew would erase a redirected job's log.
std::optional<int> standard_stream_at(const std::string& path);

/// Replaces a file, or adds to a standard stream. False, with `errno` set, if it cannot.
bool write_file(const std::string& path, const std::string& text);

}  // namespace tileblas
