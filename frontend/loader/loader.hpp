// Questions for the dynamic loader, answered without waiting for its lock. A library's constructor
// holds that lock, and may itself be waiting for the thread that asks.
#pragma once

#include <filesystem>

#include "frontend/loader/glibc.hpp"
#include "frontend/loader/segments.hpp"
#include "runtime/matrix.hpp"

namespace tileblas {

/// Changes whenever a library is loaded or unloaded.
inline std::uint64_t loader_generation() {
  const glibc::Loader* loader = glibc::known_loader.load(std::memory_order_acquire);
  if (loader == nullptr) return 1;
  return 2 * __atomic_load_n(loader->loads, __ATOMIC_RELAXED) -
         __atomic_load_n(loader->objects, __ATOMIC_RELAXED);
}

/// The loaded objects, none of which is unloaded while this lives. Keep it briefly, and call no
/// other library meanwhile. It never allocates. With an unknown C library it is empty, unless the
/// list is locked already, and it then knows no scopes or addresses.
class LoadedObjects {
 public:
  using Scope = std::span<const link_map* const>;

  explicit LoadedObjects(bool is_list_locked = false);
  LoadedObjects(const LoadedObjects&) = delete;
  LoadedObjects& operator=(const LoadedObjects&) = delete;
  ~LoadedObjects();

  /// Visits them in the order of loading, and returns the first for which `accept` is true.
  std::optional<LoadedObject> first(auto accept) const {
    for (const link_map* map = program_; map != nullptr; map = map->l_next) {
      if (!is_readable(*map)) continue;
      if (const LoadedObject object(*map); accept(object)) return object;
    }
    return std::nullopt;
  }

  /// Stops at the first library that `user` names as needed and `accept` takes. A Python process
  /// has hundreds of objects, and asks this for each symbol that it imports, so only one scope is
  /// read if possible.
  void first_needed_by(const LoadedObject& user, auto accept) const {
    const auto is_wanted = [&](const LoadedObject& one) {
      return one.is_needed_by(user) && accept(one);
    };
    const Scope scope = scope_that_has(user);
    if (scope.empty()) first(is_wanted);
    for (const link_map* map : scope) {
      if (is_readable(*map) && is_wanted(LoadedObject(*map))) return;
    }
  }

  void for_each(auto visit) const {
    first([&](const LoadedObject& object) { return visit(object), false; });
  }

  /// Nothing for code that was made at run time.
  std::optional<LoadedObject> at(const void* address) const;
  Segments segments_of(const LoadedObject& object) const;

  Scope global_scope() const { return loader_ != nullptr ? search_list(*program_) : Scope{}; }
  /// The library whose `dlopen` loaded `object`, and then its dependencies. Empty for an object
  /// that was loaded with the program.
  Scope local_scope(const LoadedObject& object) const;

  /// Whether any library has been unloaded.
  bool has_lost_any() const { return loader_ != nullptr && *loader_->loads != *loader_->objects; }

  static bool was_loaded_before(const link_map& first, const link_map& second);

  /// False for an object that was being unloaded when the process was forked.
  static bool is_readable(const link_map& map);

 private:
  Scope search_list(const link_map& map) const;
  /// A scope with that object, and so with all of its dependencies. Empty if none is known.
  Scope scope_that_has(const LoadedObject& object) const;

  const glibc::Loader* loader_ = glibc::loader();
  const link_map* program_ = nullptr;
  bool is_locked_ = false;
};

/// For any C library. It waits for the lock, and `work` must not throw.
template <class Work>
void while_list_is_locked(Work work) {
  dl_iterate_phdr(
      [](dl_phdr_info*, std::size_t, void* data) { return (*static_cast<Work*>(data))(), 1; },
      &work);
}

/// Keeps other threads from loading and closing libraries, so that any loaded library can be
/// called. It gives up on a thread that stays in one of the program's own `dlopen` calls, since a
/// constructor may be waiting for this thread.
class LoaderPause {
 public:
  LoaderPause();
  LoaderPause(const LoaderPause&) = delete;
  LoaderPause& operator=(const LoaderPause&) = delete;
  ~LoaderPause();

  bool has_given_up() const { return loader_ != nullptr && !is_locked_; }

 private:
  const glibc::Loader* loader_ = glibc::loader();
  bool is_locked_ = false;
};

/// `dlopen` for a CPU library, which stays for good since it may start threads.
void* open_cpu_library(const char* file);

/// For a library's start-up code: false if the library is known to have come with the program.
bool is_in_dlopen();

/// Whether this thread is in a constructor or destructor that the loader runs.
bool is_called_by_loader();

/// Whether `dlopen` would get the loader's lock. It waits a second for another thread to release
/// it, but only once for each time that the lock is held.
bool wait_for_loader();

/// For a matrix whose sizes may be nonsense, but are not negative. An empty one passes.
bool ends_in_mapped_memory(ConstMatrix matrix);

/// The file that tileblas was loaded from, with links resolved. This takes the loader's lock.
std::filesystem::path own_file();

}  // namespace tileblas
