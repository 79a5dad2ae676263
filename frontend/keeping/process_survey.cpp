#include "frontend/keeping/process_survey.hpp"

#include <dirent.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <fstream>
#include <map>
#include <memory>

#include "frontend/keeping/write_tracker.hpp"
#include "runtime/support/text.hpp"

namespace tileblas {
namespace {

struct Mapping {
  AddressRange range;
  std::string permissions;
  std::uint64_t inode = 0;
  std::string name;
};

std::vector<Mapping> mappings() {
  std::vector<Mapping> all;
  std::ifstream file("/proc/self/maps");
  file.exceptions(std::ios::badbit);  // A list that is cut short would hide the rest.
  std::uintptr_t start = 0, end = 0;
  char dash = 0;
  std::string offset, device;
  for (Mapping next; file >> std::hex >> start >> dash >> end >> next.permissions >> offset >>
                         device >> std::dec >> next.inode &&
                     std::getline(file, next.name);) {
    all.push_back(
        {{start, end - start}, next.permissions, next.inode, std::string(trim(next.name))});
  }
  return all;
}

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [=](std::string_view start) { return name.starts_with(start); });
}

bool is_harmless_device(std::string_view name) {
  return starts_with_any(
      name, {"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/pts/",
             "/dev/ptmx", "/dev/console", "/dev/shm/", "/dev/nvidia"});
}

bool is_harmless(const Mapping& mapping) {
  const std::string& name = mapping.name;
  if (name.starts_with("/dev/")) return is_harmless_device(name);
  return name.empty() ||
         starts_with_any(name, {"/", "[heap]", "[stack", "[v", "[anon:", "[uprobes]"});
}

bool is_harmless(int descriptor, std::string_view name) {
  if (name.starts_with("anon_inode:")) {
    return WriteTracker::is_own_descriptor(descriptor) ||
           starts_with_any(
               name.substr(name.find(':') + 1),
               {"[eventfd]", "[eventpoll]", "[timerfd]", "[signalfd]", "[pidfd]", "inotify"});
  }
  struct stat file {};
  if (fstat(descriptor, &file) != 0) return true;  // It has been closed.
  if (S_ISSOCK(file.st_mode)) {
    int domain = AF_UNSPEC;
    socklen_t size = sizeof domain;
    getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &domain, &size);
    return domain == AF_UNIX || domain == AF_INET || domain == AF_INET6 || domain == AF_NETLINK;
  }
  if (S_ISCHR(file.st_mode)) return is_harmless_device(name);
  return S_ISFIFO(file.st_mode) || name.starts_with('/');
}

/// The entries of a folder of /proc whose names are numbers.
std::vector<int> numbers_in(const char* path) {
  std::vector<int> numbers;
  const auto close = [](DIR* folder) { closedir(folder); };
  const std::unique_ptr<DIR, decltype(close)> folder(opendir(path));
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (const std::optional<int> number = whole_number(entry->d_name, 0))
      numbers.push_back(*number);
  }
  return numbers;
}

/// Empty if /proc does not show them.
std::map<int, std::string> descriptors() {
  std::map<int, std::string> names;
  for (const int number : numbers_in("/proc/self/fd")) {
    std::array<char, PATH_MAX> name;
    const ssize_t length =
        readlink(concat("/proc/self/fd/", number).c_str(), name.data(), name.size());
    if (length > 0) names[number].assign(name.data(), length);
  }
  return names;
}

}  // namespace

Index count_cuda_descriptors() {
  return std::ranges::count_if(
      descriptors(), [](const auto& each) { return each.second.starts_with("/dev/nvidia"); });
}

Index count_cuda_contexts() {
  return std::ranges::count_if(numbers_in("/proc/self/task"), [](int thread) {
    std::string name;
    std::ifstream(concat("/proc/self/task/", thread, "/comm")) >> name;
    return name == "cuda-EvtHandlr";
  });
}

std::optional<std::string> find_possible_pins() {
  const std::map<int, std::string> open = descriptors();
  const std::vector<Mapping> all = mappings();
  if (open.empty() || all.empty()) return "descriptors that /proc does not show";
  for (const auto& [number, name] : open) {
    if (!is_harmless(number, name)) return name;
  }
  for (const Mapping& mapping : all) {
    if (!is_harmless(mapping)) return mapping.name;
  }
  return std::nullopt;
}

std::optional<std::vector<AddressRange>> private_mappings_of(AddressRange pages) {
  std::vector<AddressRange> found;
  std::uintptr_t next = pages.start;
  for (const auto& [range, permissions, inode, name] : mappings()) {
    if (!range.contains(reinterpret_cast<const void*>(next))) continue;
    if (inode != 0 || !permissions.starts_with('r') || !permissions.ends_with('p')) break;
    found.push_back(range);
    next = range.start + range.bytes;
    if (next >= pages.start + pages.bytes) return found;
  }
  return std::nullopt;
}

}  // namespace tileblas
