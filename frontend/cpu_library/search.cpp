#include "frontend/cpu_library/search.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "frontend/cpu_library/stubs.hpp"

namespace tileblas {
namespace {

/// Every copy of tileblas has this symbol.
constexpr const char* own_marker = "tileblas_version";
constexpr const char* load_hook = "__gmon_start__";

/// The latest pairs of a plug-in and a library that the loader keeps for its sake.
constinit std::array<std::pair<std::atomic<const void*>, std::atomic<const void*>>, 32> ties{};

bool is_tied(const LoadedObject& user, const Definition& definition) {
  return std::ranges::any_of(ties, [&](const auto& tie) {
    return tie.first == &user.map() && tie.second == definition.file;
  });
}

/// The last of the library's slots for a symbol of which `accept` is true, or null.
void* const* find_slot(const LoadedObject& user, std::string_view name, auto accept) {
  void* const* found = nullptr;
  user.for_each_slot([&](SymbolReference reference, void* const* slot) {
    if (reference.name == name && accept(slot)) found = slot;
  });
  return found;
}

/// Whether the instruction before `caller`, in `home`, names the symbol.
bool calls_directly(const Segments& home, const void* caller, std::string_view name) {
  void* const* const used = home.slot_called_before(caller);
  return find_slot(LoadedObject(home.map()), name, [=](void* const* slot) { return slot == used; });
}

/// Lookups in the objects that are loaded now. None ever finds one of our own symbols.
class Search {
 public:
  explicit Search(bool is_list_locked = false) : objects_(is_list_locked) {}

  const LoadedObjects& objects() const { return objects_; }

  Definition in(const LoadedObject& object, const Spelling& spelling,
                std::string_view version = {}) const {
    void* const function = object.find({spelling.name, version});
    if (function == nullptr || object.find({own_marker}) != nullptr) return {};
    return {function, object.map().l_name, spelling, &object.map()};
  }

  /// Adds the width probe. Finding one is slow, so only a definition that may be used gets it.
  Definition with_probe(Definition definition) const {
    if (definition.home == nullptr || definition.spelling.width != IntWidth::unknown)
      return definition;
    // The library itself is asked first: a LAPACK from f2c can have wider integers than its BLAS.
    definition.probe = first_of_family(LoadedObject(*definition.home), [](const auto& member) {
      return WidthProbe([&](const char* name) { return member.find({name}); });
    });
    return definition;
  }

  /// The first true result of `find` for an object, its dependencies, or theirs.
  template <class Find>
  auto first_of_family(const LoadedObject& object, Find find, int levels = 2) const
      -> decltype(find(object)) {
    auto found = find(object);
    if (found || levels == 0) return found;
    objects_.first_needed_by(object, [&](const LoadedObject& other) {
      return static_cast<bool>(found = first_of_family(other, find, levels - 1));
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
    Definition global = in(objects_.global_scope(), spelling, version);
    const Definition local = in(own_scope, spelling, version);
    global.is_borrowed = import && !local && !own_scope.empty() && !is_tied(user, global);
    // A library that was loaded earlier may have become global only afterwards, so both are
    // possible.
    if (global && (!local || (local.function != previous &&
                              LoadedObjects::was_loaded_before(*global.home, *own_scope.front()))))
      found.add(with_probe(global));
    found.add(with_probe(local));
    const bool is_latecomer = !global || LoadedObjects::was_loaded_before(user.map(), *global.home);
    found.may_be_closed |= import && !local && is_latecomer && !own_scope.empty() &&
                           objects_.has_lost_any() && !was_met(user) && !links_us(user);
    // A library that was opened before tileblas was set up seems to have no scope of its own.
    if (global || local) return;
    const Definition needed = in_family(user, spelling, version);
    if (std::ranges::count(objects_.global_scope(), needed.home) == 0)
      found.add(with_probe(needed));
  }

  /// Whether the library's start-up code called `meet_new_library`.
  bool was_met(const LoadedObject& user) const {
    return find_slot(user, load_hook, [this](void* const* slot) {
      return objects_.first([=](const LoadedObject& object) {
        return object.find({own_marker}) != nullptr && object.find({load_hook}) == *slot;
      });
    });
  }

  bool links_us(const LoadedObject& user) const {
    return first_of_family(user, [](const LoadedObject& one) { return one.find({own_marker}); });
  }

  /// In `user` itself, or in a library that it depends on.
  Definition in_family(const LoadedObject& user, const Spelling& spelling,
                       std::string_view version = {}) const {
    return first_of_family(user, [&](const auto& member) { return in(member, spelling, version); });
  }

  /// A library that comes before us in a scope got the call first and passed it on, so it is
  /// skipped.
  Definition in(LoadedObjects::Scope scope, const Spelling& spelling,
                std::string_view version) const {
    const auto self = std::ranges::find(scope, self_ ? &self_->map() : nullptr);
    for (const link_map* map : self != scope.end() ? std::span(self, scope.end()) : scope) {
      if (!LoadedObjects::is_readable(*map)) continue;
      if (const Definition found = in(LoadedObject(*map), spelling, version)) return found;
    }
    return {};
  }

 private:
  LoadedObjects objects_;
  std::optional<LoadedObject> self_ = objects_.at(own_marker);
};

bool uses_a_stub(const LoadedObject& user, std::string_view name) {
  return find_slot(user, name, [](void* const* slot) { return is_stub(*slot); }) != nullptr;
}

/// `find_callers_own` for an unknown C library.
Definitions find_without_scopes(const char* symbol, const Spelling& wanted, const void* caller) {
  Definitions found;
  found.are_for_one_call = true;
  const Definition global = ask_loader({&wanted, 1}, nullptr);
  found.add(global ? global : find_beside({&wanted, 1}, caller));
  const std::optional<Segments> home = Segments::around(caller);
  if (wanted.width != IntWidth::unknown || (home && calls_directly(*home, caller, symbol)))
    return found;
  // A library that has no stubs may have made a tail call.
  while_list_is_locked([&] {
    const Search search(/*is_list_locked=*/true);
    search.objects().for_each([&](const LoadedObject& user) {
      if (user.import_of(symbol) && !search.was_met(user))
        found.add(search.with_probe(search.in_family(user, wanted)));
    });
  });
  return found;
}

}  // namespace

void Definitions::add(const Definition& definition) {
  const bool is_new = std::ranges::count(*this, definition.function, &Definition::function) == 0;
  if (definition && is_new && size_ < items_.size()) items_[size_++] = definition;
}

Definitions find_callers_own(const char* symbol, const Spelling& wanted, const void* caller,
                             const void* previous) {
  if (glibc::loader() == nullptr) return find_without_scopes(symbol, wanted, caller);
  const Search search;
  Definitions found;
  const auto add_importers = [&](bool with_stubs) {
    bool has_any = false;
    search.objects().for_each([&](const LoadedObject& user) {
      if (!user.import_of(symbol) || uses_a_stub(user, symbol) != with_stubs) return;
      search.add_for_user(user, wanted, previous, found);
      has_any = true;
    });
    return has_any;
  };
  const std::optional<LoadedObject> home = search.objects().at(caller);
  if (home && home->import_of(symbol) && !uses_a_stub(*home, symbol)) {
    search.add_for_user(*home, wanted, previous, found);
    if (wanted.width != IntWidth::unknown) return found;
    // It may still have called another library, which made a tail call.
    Definitions own = found;
    add_importers(false);
    own.are_for_one_call = found.are_for_one_call =
        found.size() > own.size() || found.may_be_closed != own.may_be_closed;
    const bool is_sure = calls_directly(search.objects().segments_of(*home), caller, symbol);
    return is_sure ? own : found;
  }

  // A library that defines the symbol may call it through the loader too, as PyTorch does.
  const bool has_importers = (!home || !search.in(*home, {symbol})) && add_importers(false);
  home ? search.add_for_user(*home, wanted, previous, found)
       : found.add(search.with_probe(search.in(search.objects().global_scope(), wanted, {})));
  // The caller has our symbol from `dlsym`, and would have found none without us.
  if (found.size() == 0 && !has_importers) add_importers(true);
  return found;
}

Definition find_at_load(const LoadedObject& user, SymbolReference reference) {
  const Search search(/*is_list_locked=*/true);
  const LoadedObjects& objects = search.objects();
  const Spelling spelling{reference.name.data()};
  const bool has_scopes = glibc::loader() != nullptr;
  const Definition needed = search.in_family(user, spelling, reference.version);
  Definition found = has_scopes ? search.in(objects.global_scope(), spelling, reference.version)
                                : ask_loader({&spelling, 1}, nullptr);
  found.is_global = found.function != nullptr;
  if (!found && has_scopes)
    found = search.in(objects.local_scope(user), spelling, reference.version);
  if (!found) found = needed;
  // With a BLAS of its own, a library can do without a global one.
  found.is_borrowed = found.function != needed.function && !(found.is_global && needed);
  return found.is_borrowed ? search.with_probe(found) : found;
}

void note_tie(const LoadedObject& user, const Definition& definition) {
  static constinit std::size_t count = 0;
  auto& tie = ties[count++ % ties.size()];
  tie.first = &user.map();
  tie.second = definition.file;
}

Definition find_beside(Names names, const void* address) {
  if (Dl_info home{}; glibc::loader() == nullptr) {
    const bool is_in_a_library = address != nullptr && dladdr(address, &home) != 0;
    return is_in_a_library ? ask_loader(names, home.dli_fname) : Definition{};
  }
  const Search search;
  const std::optional<LoadedObject> home = search.objects().at(address);
  for (const Spelling& spelling : home ? names : Names{}) {
    if (const Definition found = search.in_family(*home, spelling)) return search.with_probe(found);
  }
  return {};
}

Definitions find_loaded(Names names) {
  const Search search;
  Definitions found;
  search.objects().for_each([&](const LoadedObject& object) {
    for (const Spelling& spelling : names)
      found.add(search.with_probe(search.in(object, spelling)));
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
                 nullptr, WidthProbe(find)};
    }
  }
  dlerror();  // The program must not take our misses for its own.
  return found;
}

void* find_global(std::string_view name) {
  static void* const program = dlopen(nullptr, RTLD_LAZY);
  return dlsym(program, name.data());
}

AddressRange range_around(const void* address) {
  const LoadedObjects objects;
  const std::optional<LoadedObject> home = objects.at(address);
  return home ? objects.segments_of(*home).extent()
              : AddressRange{reinterpret_cast<std::uintptr_t>(address), 1};
}

}  // namespace tileblas
