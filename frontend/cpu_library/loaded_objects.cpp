#include "frontend/cpu_library/loaded_objects.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <climits>
#include <mutex>
#include <span>
#include <stdexcept>

namespace tileblas {
namespace {

constinit std::mutex listing;

const void* own_address() { return reinterpret_cast<const void*>(&own_address); }

AddressRange range_of(const dl_phdr_info& object) {
  std::uintptr_t low = UINTPTR_MAX;
  std::uintptr_t high = 0;
  for (const auto& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    low = std::min(low, segment.p_vaddr);
    high = std::max(high, segment.p_vaddr + segment.p_memsz);
  }
  return low < high ? AddressRange{object.dlpi_addr + low, high - low} : AddressRange{};
}

}  // namespace

std::vector<LoadedObject> loaded_objects() {
  std::vector<LoadedObject> objects;
  const auto note = [](dl_phdr_info* object, std::size_t /*size*/, void* list) noexcept {
    static_cast<decltype(objects)*>(list)->push_back({object->dlpi_name, range_of(*object)});
    return 0;
  };
  const std::scoped_lock lock(listing);
  dl_iterate_phdr(note, &objects);
  return objects;
}

void LibraryCloser::operator()(void* handle) const { dlclose(handle); }

Library reopen(const LoadedObject& object) {
  const char* file = object.file.empty() ? nullptr : object.file.c_str();
  return Library(dlopen(file, RTLD_LAZY | RTLD_NOLOAD));
}

std::optional<LoadedObject> object_at(const void* address) {
  for (LoadedObject& object : loaded_objects()) {
    if (object.range.contains(address)) return std::move(object);
  }
  return std::nullopt;
}

Library library_at(const void* address) {
  const std::optional<LoadedObject> object = object_at(address);
  return object ? reopen(*object) : nullptr;
}

std::filesystem::path own_file() {
  // The name may be relative to a working directory that has changed since; the origin is not.
  Dl_info self{};
  std::array<char, PATH_MAX> origin{};
  const Library library = library_at(own_address());
  if (!library || dladdr(own_address(), &self) == 0 ||
      dlinfo(library.get(), RTLD_DI_ORIGIN, origin.data()) != 0) {
    throw std::runtime_error("the loader does not know where libtileblas.so is");
  }
  const auto file = origin.data() / std::filesystem::path(self.dli_fname).filename();
  return std::filesystem::weakly_canonical(file);
}

bool is_called_by_loader() {
  const auto loader = object_at(reinterpret_cast<const void*>(getauxval(AT_BASE)));
  struct Search {
    AddressRange range;
    bool found = false;
  } search{loader ? loader->range : AddressRange{}};
  const auto visit = [](_Unwind_Context* frame, void* state) {
    auto& [range, found] = *static_cast<Search*>(state);
    found = range.contains(reinterpret_cast<const void*>(_Unwind_GetIP(frame)));
    return found ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &search);
  return search.found;
}

void guard_loader_against_fork() {
  const auto unlock = [] { listing.unlock(); };
  pthread_atfork([] { listing.lock(); }, unlock, unlock);
}

}  // namespace tileblas
