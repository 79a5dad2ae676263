#include "frontend/machine/host_memory.hpp"

#include <algorithm>
#include <fstream>
#include <limits>

#include "frontend/machine/process_cores.hpp"
#include "runtime/support/address_space.hpp"
#include "runtime/support/path.hpp"

namespace tileblas {
namespace {

/// The number that follows a word in a file.
std::optional<Index> number_after(std::string_view label, const std::filesystem::path& file) {
  std::ifstream text(file);
  for (std::string word; text >> word;) {
    if (Index number = 0; word == label && text >> number) return number;
  }
  return std::nullopt;
}

}  // namespace

Index host_bytes_left(const std::filesystem::path& root) {
  constexpr Index plenty = std::numeric_limits<Index>::max();
  Index left = std::min(address_space_left().value_or(plenty), data_space_left().value_or(plenty));
  if (const auto kib = number_after("MemAvailable:", join(root, "proc/meminfo")))
    left = std::min(left, 1024 * *kib);
  for (const std::filesystem::path& group : cgroup_folders(root)) {
    // Versions 2 and 1 have different names.
    for (const auto& [file, used] :
         {std::pair{"memory.max", "anon"}, {"memory.limit_in_bytes", "total_rss"}}) {
      if (Index limit = 0; std::ifstream(join(group, file)) >> limit)
        left = std::min(left, limit - number_after(used, join(group, "memory.stat")).value_or(0));
    }
  }
  return left;
}

}  // namespace tileblas
