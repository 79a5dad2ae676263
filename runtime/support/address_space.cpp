#include "runtime/support/address_space.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>

namespace tileblas {
namespace {

/// `field` counts from 0 in /proc/self/statm.
std::optional<Index> left_under(int resource, int field) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > std::numeric_limits<Index>::max()) {
    return std::nullopt;
  }
  std::ifstream usage("/proc/self/statm");
  Index pages = 0;
  for (int i = 0; i <= field; ++i) usage >> pages;
  return std::max<Index>(0, static_cast<Index>(limit.rlim_cur) - pages * sysconf(_SC_PAGESIZE));
}

}  // namespace

std::optional<Index> address_space_left() { return left_under(RLIMIT_AS, 0); }

std::optional<Index> data_space_left() { return left_under(RLIMIT_DATA, 5); }

}  // namespace tileblas
