// The parts of glibc's loader that we need and that it has no interface for: its locks, its counts
// of loads, and its search lists. Their offsets vary between versions, so they are found by their
// contents, and checked against what the public interfaces say.
#pragma once

#include <link.h>
#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tileblas::glibc {

/// A run of private fields in each `link_map`.
struct MapFields {
  const ElfW(Phdr) * segments;
  ElfW(Addr) entry;
  ElfW(Half) segment_count;
  ElfW(Half) dynamic_count;
  /// For the program, the global scope. For an opened library, itself and its dependencies.
  const link_map* const* search_list;
  unsigned search_list_size;
};

struct Loader {
  pthread_mutex_t* load_lock;  ///< Held throughout `dlopen` and `dlclose`, constructors included.
  pthread_mutex_t* list_lock;  ///< Held while the list of objects changes, or is iterated.
  const std::uint64_t* loads;
  const unsigned* objects;
  std::size_t map_fields_offset;

  const MapFields& fields_of(const link_map& map) const {
    return *reinterpret_cast<const MapFields*>(reinterpret_cast<const char*>(&map) +
                                               map_fields_offset);
  }
};

/// Null until `loader` has found it.
inline constinit std::atomic<const Loader*> known_loader = nullptr;

/// Null for a C library that is laid out in some other way. The first call may wait for the list's
/// lock, so it is made when tileblas is loaded.
const Loader* loader() noexcept;

}  // namespace tileblas::glibc
