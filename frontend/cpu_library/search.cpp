#include "frontend/cpu_library/search.hpp"

#include <dlfcn.h>

#include <algorithm>

namespace tileblas {
namespace {

/// Every copy of tileblas has this symbol.
constexpr const char* own_marker = "tileblas_version";

/// Lookups in the objects that are loaded now. None ever finds one of our own symbols.
class Search {
 public:
  const LoadedObjects& objects() const { return objects_; }

  Definition in(const LoadedObject& object, const Spelling& spelling,
                std::string_view version = {}) const {
    void* const function = object.find({spelling.name, version});
    if (function == nullptr || object.find({own_marker}) != nullptr) return {};
    // The library itself is asked first: a LAPACK from f2c can have wider integers than its BLAS.
    WidthProbe probe([&](const char* name) { return object.find({name}); });
    if (!probe) {
      probe = WidthProbe([&](const char* name) {
        return first_of_family(object,
                               [=](const LoadedObject& member) { return member.find({name}); });
      });
    }
    return {function, object.map().l_name, spelling, probe};
  }

  /// The first true result of `find` for an object, its dependencies, or theirs.
  template <class Find>
  auto first_of_family(const LoadedObject& object, Find find, int levels = 2) const
      -> decltype(find(object)) {
    auto found = find(object);
    if (found || levels == 0) return found;
    objects_.first([&](const LoadedObject& other) {
      return other.is_needed_by(object) && (found = first_of_family(other, find, levels - 1));
    });
    return found;
  }

  /// What the loader bound `user` to, or would have without us: the global scope as it was when
  /// `user` was loaded, and then the libraries that were loaded with it.
  void add_for_user(const LoadedObject& user, const Spelling& spelling, const void* previous,
                    Definitions& found) const {
    const std::optional<SymbolReference> import = user.import_of(spelling.name);
    const std::string_view version = import ? import->version : "";
    const LoadedObjects::Scope own_scope = objects_.local_scope(user);
    auto [global, global_home] = in(objects_.global_scope(), spelling, version);
    const auto [local, local_home] = in(own_scope, spelling, version);
    global.is_borrowed = import && !local && !own_scope.empty();
    // A library that was loaded earlier may have become global only afterwards, so both are
    // possible.
    if (global && (!local || (local.function != previous &&
                              LoadedObjects::was_loaded_before(*global_home, *own_scope.front()))))
      found.add(global);
    found.add(local);
  }

  /// A library that comes before us in a scope got the call first and passed it on, so it is
  /// skipped.
  std::pair<Definition, const link_map*> in(LoadedObjects::Scope scope, const Spelling& spelling,
                                            std::string_view version) const {
    const auto self = std::ranges::find(scope, self_ ? &self_->map() : nullptr);
    for (const link_map* map : self != scope.end() ? std::span(self, scope.end()) : scope) {
      if (!LoadedObjects::is_readable(*map)) continue;
      if (const Definition found = in(LoadedObject(*map), spelling, version)) return {found, map};
    }
    return {};
  }

 private:
  LoadedObjects objects_;
  std::optional<LoadedObject> self_ = objects_.at(own_marker);
};

}  // namespace

void Definitions::add(const Definition& definition) {
  const bool is_new = std::ranges::count(*this, definition.function, &Definition::function) == 0;
  if (definition && is_new && size_ < items_.size()) items_[size_++] = definition;
}

Definitions find_callers_own(const Spelling& spelling, const void* caller, const void* previous) {
  const Search search;
  Definitions found;
  const auto add_if_it_imports = [&](const LoadedObject& user) {
    const bool imports = user.import_of(spelling.name).has_value();
    if (imports) search.add_for_user(user, spelling, previous, found);
    return imports;
  };
  const std::optional<LoadedObject> home = search.objects().at(caller);
  if (home && add_if_it_imports(*home)) return found;

  // A library that defines the symbol may call it through the loader too, as PyTorch does.
  if (!home || !search.in(*home, spelling)) search.objects().for_each(add_if_it_imports);
  home ? search.add_for_user(*home, spelling, previous, found)
       : found.add(search.in(search.objects().global_scope(), spelling, {}).first);
  return found;
}

Definition find_beside(Names names, const void* address) {
  const Search search;
  const std::optional<LoadedObject> home = search.objects().at(address);
  for (const Spelling& spelling : home ? names : Names{}) {
    const auto find = [&](const LoadedObject& member) { return search.in(member, spelling); };
    if (const Definition found = search.first_of_family(*home, find)) return found;
  }
  return {};
}

Definitions find_loaded(Names names) {
  const Search search;
  Definitions found;
  search.objects().for_each([&](const LoadedObject& object) {
    for (const Spelling& spelling : names) found.add(search.in(object, spelling));
  });
  return found;
}

bool lies_in_function(const void* address, std::string_view name) {
  const LoadedObjects objects;
  const std::optional<LoadedObject> home = objects.at(address);
  return home && home->extent_of(name).contains(address);
}

const char* blas_ahead_of_us() {
  const Search search;
  const char* ahead = nullptr;
  for (const link_map* map : search.objects().global_scope()) {
    const LoadedObject object(*map);
    if (object.find({own_marker}) != nullptr) return ahead;
    if (ahead == nullptr && (search.in(object, {"dgemm_"}) || search.in(object, {"cblas_dgemm"})))
      ahead = *map->l_name != '\0' ? map->l_name : "the program's own BLAS";
  }
  return nullptr;
}

const void* load_library(const char* file) {
  void* const handle = open_cpu_library(file);
  const link_map* map = nullptr;
  return handle != nullptr && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_ld : nullptr;
}

void keep_loaded(const Definition& definition) {
  if (const LoaderPause pause;
      !pause.has_given_up() &&
      dlopen(definition.file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr)
    dlerror();
}

Definition ask_loader(Names names, const char* file) {
  void* const scope = file != nullptr ? open_cpu_library(file) : RTLD_NEXT;
  const auto find = [scope](const char* name) { return dlsym(scope, name); };
  Definition found;
  if (scope != nullptr && find(own_marker) == nullptr) {
    for (const Spelling& spelling : names) {
      if (!found)
        found = {find(spelling.name), file != nullptr ? file : "the next library", spelling,
                 WidthProbe(find)};
    }
  }
  dlerror();  // The program must not take our misses for its own.
  return found;
}

AddressRange range_around(const void* address) {
  const LoadedObjects objects;
  const std::optional<LoadedObject> home = objects.at(address);
  return home ? objects.range_of(*home)
              : AddressRange{reinterpret_cast<std::uintptr_t>(address), 1};
}

}  // namespace tileblas
