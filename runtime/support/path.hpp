#pragma once

#include <filesystem>

#include "runtime/support/text.hpp"

namespace tileblas {

/// As `folder / name` for a relative name. That operator crashes in libstdc++ if an allocation
/// fails, and so do `absolute` and `canonical`, which use it.
inline std::filesystem::path join(const std::filesystem::path& folder,
                                  const std::filesystem::path& name) {
  return concat(folder.native(), '/', name.native());
}

}  // namespace tileblas
