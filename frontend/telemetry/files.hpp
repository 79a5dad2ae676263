// The files that the report and the trace go to. Nothing here allocates.
#pragma once

#include <climits>
#include <optional>

#include "runtime/support/text.hpp"

namespace tileblas {

using Path = FixedText<PATH_MAX>;

/// `path` with each %p replaced by the process id.
Path with_process_id(std::string_view path);

/// The descriptor of stdout or stderr, if `path` is where it goes, as /dev/stderr is. Opening such
/// a path anew would erase a redirected job's log.
std::optional<int> standard_stream_at(const Path& path);

/// Replaces a file, or adds to a standard stream. False, with `errno` set, if it cannot.
bool write_file(const Path& path, std::string_view text);

/// Warns, once, with the cause that `errno` gives.
void warn_of_unwritable(const char* variable, std::string_view path);

}  // namespace tileblas
