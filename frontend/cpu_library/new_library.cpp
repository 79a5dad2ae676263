#include "frontend/cpu_library/new_library.hpp"

#include <dlfcn.h>

#include "frontend/cpu_library/search.hpp"
#include "frontend/cpu_library/stubs.hpp"
#include "frontend/state/caller_state.hpp"

namespace tileblas {
namespace {

/// As `dgemm_64_` and `scipy_dgemm_` do. It then matters little which library a call is for.
bool tells_its_width(std::string_view name) {
  return name.starts_with("scipy_") || name.find("64") != std::string_view::npos;
}

/// The slot has our entry, or under lazy binding, leads back into the library until it gets that.
bool reaches(void* entry, const Segments& library, SymbolReference reference, void* const* slot) {
  if (*slot == entry) return true;
  return library.is_code(*slot) && *slot != LoadedObject(library.map()).find(reference) &&
         find_global(reference.name) == entry;
}

/// Whether the new library would find the probe's symbol in the very library of the definition.
bool can_be_tied(const Definition& definition) {
  const std::optional<Segments> home = Segments::around(definition.function);
  if (!home || !home->is_code(definition.probe.function())) return false;
  const void* const global = find_global(definition.probe.name());
  return global == nullptr || global == definition.probe.function();
}

}  // namespace

const char* meet_new_library(const void* address_in_it) noexcept {
  if (!is_in_dlopen()) return nullptr;
  const CallerState preserved;
  const std::optional<Segments> self = Segments::around(reinterpret_cast<void*>(&reaches));
  const std::optional<Segments> library = Segments::around(address_in_it);
  if (!self || !library || &library->map() == _r_debug.r_map) return nullptr;

  const LoadedObject ours(self->map()), user(library->map());
  Definition tied;
  user.for_each_slot([&](SymbolReference reference, void** slot) {
    // Each of our routines begins so, with its precision, `cblas_` or `scipy_`.
    const bool may_be_a_routine = reference.name.find_first_of("sdcz") == 0;
    void* const entry = may_be_a_routine ? ours.find({reference.name}) : nullptr;
    if (entry == nullptr || !reaches(entry, *library, reference, slot)) return;

    const Definition own = find_at_load(user, reference);
    if (own && !own.is_global && (!tells_its_width(reference.name) || glibc::loader() == nullptr))
      library->rewrite(slot, stub_for(entry, own.function));
    if (!own.is_borrowed || own.file == tied.file) return;
    // We can return only one symbol, so any further library is kept for good.
    if (!tied && can_be_tied(own)) {
      note_tie(user, tied = own);
    } else {
      keep_loaded(own);
    }
  });
  dlerror();  // The program must not take our misses for its own.
  return tied ? tied.probe.name().data() : nullptr;
}

}  // namespace tileblas
