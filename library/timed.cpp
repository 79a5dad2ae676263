#include "library/timed.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "frontend/cpu_library/inner_calls.hpp"
#include "frontend/cpu_library/search.hpp"
#include "frontend/cpu_library/stubs.hpp"
#include "frontend/process/process.hpp"
#include "frontend/state/caller_state.hpp"

namespace tileblas {
namespace {

struct Timed {
  void* function = nullptr;
  void* wrapper = nullptr;
  std::string_view name;
  Precision precision = Precision::s;

  friend bool operator==(const Timed&, const Timed&) = default;
};

/// An entry never changes once it is in use. Each takes a stub, and most of those stay for the
/// BLAS.
constinit std::array<Timed, 1536> timed_functions{};

/// As in frontend/process/dispatch.hpp, the CPU library may throw past this function.
template <class... Words>
void time_call(Words... words) {
  ThreadState& thread = ThreadState::get();
  const auto& timed = *static_cast<const Timed*>(std::exchange(thread.own_definition, nullptr));
  const Nesting nesting(thread, __builtin_return_address(0));
  const CallTimer timer(thread);
  reinterpret_cast<void (*)(Words...)>(timed.function)(words...);
  const CallTimes times = timer.stop(nesting.end());
  if (Process* const process = Process::get())
    process->telemetry.count_for_run(thread, timed.precision, timed.name, {}, times);
}

template <std::size_t... word>
void* wrapper_for(std::index_sequence<word...> /*words*/) {
  return reinterpret_cast<void*>(&time_call<decltype(word)...>);
}

/// `name` is without its precision.
std::optional<Timed> row_of(std::string_view name) {
#define TIMED(words, ...)                                                                        \
  for (const std::string_view own : {__VA_ARGS__}) {                                             \
    if (own == name) return Timed{nullptr, wrapper_for(std::make_index_sequence<words>()), own}; \
  }
#include "routines.def"
  return std::nullopt;
}

std::optional<Timed> routine_named(std::string_view symbol) {
  std::optional<Timed> found;
  const auto try_spelling = [&](std::string_view prefix, std::string_view suffix) {
    const std::size_t frame = prefix.size() + 1 + suffix.size();
    if (found || symbol.size() <= frame || !symbol.starts_with(prefix) || !symbol.ends_with(suffix))
      return;
    const std::size_t precision = std::string_view("sdcz").find(symbol[prefix.size()]);
    if (precision == std::string_view::npos) return;
    found = row_of(symbol.substr(prefix.size() + 1, symbol.size() - frame));
    if (found) found->precision = static_cast<Precision>(precision);
  };
#define TILEBLAS_TRY(prefix, suffix, ...) try_spelling(#prefix, #suffix);
  TILEBLAS_FORTRAN_SPELLINGS(TILEBLAS_TRY, )
  return found;
}

/// What the loader has put in a slot, or will at the first call. Null unless that is certain.
void* function_for(const Segments& library, SymbolReference reference, void* in_slot) {
  const LoadedObject user(library.map());
  if (!library.is_code(in_slot) || in_slot == user.find(reference)) return in_slot;
  if (glibc::loader() == nullptr) return nullptr;
  // The order of the search is not known, so every place must give the same answer.
  const Spelling spelling{reference.name.data()};
  void* const needed = find_beside({&spelling, 1}, in_slot).function;
  const void* const global = find_global(reference.name);
  const bool is_certain =
      (global == nullptr || global == needed) && find_at_load(user, reference).function == needed;
  return is_certain ? needed : nullptr;
}

void time_calls_of(const Segments& library) {
  LoadedObject(library.map()).for_each_slot([&](SymbolReference reference, void** slot) {
    std::optional<Timed> timed = routine_named(reference.name);
    if (!timed) return;
    timed->function = function_for(library, reference, *slot);
    const std::optional<Segments> home = Segments::around(timed->function);
    if (!home || !home->is_code(timed->function)) return;
    if (LoadedObject(home->map()).find({"tileblas_version"}) != nullptr) return;  // Timed already.

    const auto entry = std::ranges::find_if(timed_functions, [&](const Timed& one) {
      return one == *timed || one.function == nullptr;
    });
    if (entry == timed_functions.end()) return;
    if (*entry != *timed) *entry = *timed;
    void* const stub = stub_for(entry->wrapper, &*entry);
    if (is_stub(stub)) library.rewrite(slot, stub);
  });
  dlerror();  // The program must not take our misses for its own.
}

bool has_a_summary() { return secure_getenv("TILEBLAS_RUN_FOLDER") != nullptr; }

[[gnu::constructor]] void time_calls_of_program() {
  if (!has_a_summary()) return;
  const CallerState preserved;
  for (const link_map* map = _r_debug.r_map; map != nullptr; map = map->l_next) {
    if (const std::optional<Segments> library = Segments::around(map->l_ld))
      time_calls_of(*library);
  }
}

}  // namespace

void time_calls_of_library(const void* address_in_it) noexcept {
  if (!has_a_summary() || !is_in_dlopen()) return;
  const CallerState preserved;
  if (const std::optional<Segments> library = Segments::around(address_in_it))
    time_calls_of(*library);
}

}  // namespace tileblas
