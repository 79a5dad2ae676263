// Questions for the dynamic loader.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tileblas {

struct AddressRange {
  std::uintptr_t start = 0;
  std::uintptr_t bytes = 0;

  bool contains(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - start < bytes;
  }
};

struct LoadedObject {
  std::string file;  ///< Empty for the program itself.
  AddressRange range;
};

/// In the order of loading.
std::vector<LoadedObject> loaded_objects();

std::optional<LoadedObject> object_at(const void* address);

struct LibraryCloser {
  void operator()(void* handle) const;
};
using Library = std::unique_ptr<void, LibraryCloser>;

/// A handle on an object that is loaded already, or null.
Library reopen(const LoadedObject& object);

/// A handle on the object that holds `address`, or null.
Library library_at(const void* address);

/// The file that tileblas was loaded from, with links resolved.
std::filesystem::path own_file();

/// Whether the loader is on this thread's stack, running a library's constructor. It then holds a
/// lock that our threads need to load CUDA, and a caller that waited for them would hang.
bool is_called_by_loader();

/// Keeps `fork` from copying a lock that `loaded_objects` holds. Call it once, first.
void guard_loader_against_fork();

}  // namespace tileblas
