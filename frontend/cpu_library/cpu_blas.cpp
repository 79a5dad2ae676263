#include "frontend/cpu_library/cpu_blas.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <span>
#include <vector>

#include "frontend/process/caller_state.hpp"
#include "frontend/process/process.hpp"
#include "runtime/support/log.hpp"

namespace tileblas {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == sizeof(Word),
              "a 64-bit integer must serve where a BLAS expects a 32-bit one");

/// Whether `address` is in tileblas, be it this copy or another.
bool is_ours(const void* address) {
  Dl_info home{};
  Dl_info marker_home{};
  const Library library = library_at(address);
  const void* marker = library ? dlsym(library.get(), "tileblas_version") : nullptr;
  return marker != nullptr && dladdr(address, &home) != 0 && dladdr(marker, &marker_home) != 0 &&
         home.dli_fbase == marker_home.dli_fbase;
}

/// Asks ISAMAX about a vector whose length is 3 in 32 bits, and negative in 64.
IntWidth probe_width(const Library& library) {
  if (!library) return IntWidth::unknown;
  constexpr Word length = -(Word{1} << 32) + 3;
  constexpr Word stride = 1;
  constexpr std::array<float, 3> x{1, 2, 4};
  int found = 0;
  if (void* fortran = dlsym(library.get(), "isamax_")) {
    using Isamax = int (*)(const Word*, const float*, const Word*);
    found = reinterpret_cast<Isamax>(fortran)(&length, x.data(), &stride);
  } else if (void* cblas = dlsym(library.get(), "cblas_isamax")) {
    found = reinterpret_cast<int (*)(Word, const float*, Word)>(cblas)(length, x.data(), stride);
  } else {
    return IntWidth::unknown;
  }
  return found > 0 ? IntWidth::bits32 : IntWidth::bits64;
}

/// A BLAS's version of a symbol.
struct Candidate {
  void* function = nullptr;
  IntWidth width = IntWidth::unknown;

  explicit operator bool() const { return function != nullptr; }
  bool suits(IntWidth callers) const {
    return function != nullptr &&
           (width == callers || width == IntWidth::unknown || callers == IntWidth::unknown);
  }
};

/// The names under which a routine will do.
using Names = std::span<const Spelling>;

Candidate find_in(void* scope, Names names) {
  for (const Spelling& spelling : names) {
    void* function = dlsym(scope, spelling.name);
    if (function == nullptr || is_ours(function)) continue;
    const bool name_tells = spelling.width != IntWidth::unknown;
    return {function, name_tells ? spelling.width : probe_width(library_at(function))};
  }
  return {};
}

Candidate find_in(const Library& library, Names names) {
  return library ? find_in(library.get(), names) : Candidate{};
}

void keep_loaded(const void* address) { static_cast<void>(library_at(address).release()); }

/// A BLAS that we load stays, since it may have started threads.
Library load(const char* file) {
  return Library(dlopen(file, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE));
}

/// What the loader would have bound without us: the global scope's, else that of a library which
/// the caller depends on. Python opens its modules with RTLD_LOCAL, so theirs is the second kind.
Candidate find_callers_own(Names names, const void* caller) {
  if (const Candidate global = find_in(RTLD_NEXT, names)) return global;
  const Candidate local = find_in(library_at(caller), names);
  // Else a library that was later loaded in the caller's place would inherit its BLAS.
  if (local) keep_loaded(caller);
  return local;
}

Candidate find_chosen(Names names, IntWidth width) {
  const std::string& file = Process::get().settings.settle_cpu_blas();
  if (file.empty()) return {};
  const Library library = load(file.c_str());
  std::string problem = library ? concat("has no ", names.front().name, " but ours") : dlerror();
  const Candidate chosen = find_in(library, names);
  if (chosen.suits(width)) return chosen;
  if (chosen) problem = "its integers are not as wide as the caller's";

  static constinit std::atomic<bool> warned = false;
  if (!warned.exchange(true)) {
    log::warn("ignoring TILEBLAS_CPU_BLAS=", file, " (", problem,
              "); it takes the path or name of a CPU BLAS library");
  }
  return {};
}

Candidate find_best(Names names, IntWidth width, Candidate own) {
  if (const Candidate chosen = find_chosen(names, width)) return chosen;
  if (own) return own;
  // After a tail call, the return address is not in the library that named the symbol.
  for (const LoadedObject& object : loaded_objects()) {
    if (const Candidate loaded = find_in(reopen(object), names); loaded.suits(width)) return loaded;
  }
  for (const char* file : {"libopenblas.so.0", "libblas.so.3"}) {
    if (const Candidate system = find_in(load(file), names); system.suits(width)) return system;
  }
  return {nullptr, width};
}

Candidate find(Names names, IntWidth width, Candidate own) {
  const Candidate best = find_best(names, width, own);
  if (Dl_info home{}; best && dladdr(best.function, &home) != 0) {
    keep_loaded(best.function);
    log::info("the CPU's ", names.front().name, " is in ", home.dli_fname);
  }
  dlerror();  // The program must not take our misses for its own.
  return best;
}

/// The width of a caller whose own BLAS lacks the symbol. With no BLAS of its own at all, it was
/// built against our header.
IntWidth width_without(const Spelling& spelling, const void* caller) {
  if (spelling.width != IntWidth::unknown) return spelling.width;
  constexpr std::array common{Spelling{"dgemm_"}, Spelling{"cblas_dgemm"}};
  const Candidate own = find_callers_own(common, caller);
  return own && own.width == IntWidth::bits64 ? IntWidth::bits64 : IntWidth::bits32;
}

}  // namespace

void* find_fortran_routine(const std::string& plain) noexcept {
  const CallerState preserved;
#define TILEBLAS_NAME(prefix, suffix, width, name) concat(#prefix, name, #suffix),
  const std::array texts{TILEBLAS_FORTRAN_SPELLINGS(TILEBLAS_NAME, plain)};
  // We pass 64-bit integers that fit in 32, so the width need not be asked.
  std::vector<Spelling> names;
  for (const std::string& text : texts)
    names.push_back({.name = text.c_str(), .width = IntWidth::bits64});

  return find(names, IntWidth::unknown, find_in(RTLD_NEXT, names)).function;
}

const Binding& CpuSymbol::resolve(const void* caller) noexcept {
  const CallerState preserved;
  const Names names(&spelling_, 1);
  const Candidate own = find_callers_own(names, caller);
  const auto [function, width] =
      find(names, own ? own.width : width_without(spelling_, caller), own);

  // Code that was made at run time is in no library.
  const std::optional<LoadedObject> library = object_at(caller);
  const AddressRange callers =
      library ? library->range : AddressRange{reinterpret_cast<std::uintptr_t>(caller), 1};
  auto* binding = new Binding{callers, function, width, bindings_.load()};
  while (!bindings_.compare_exchange_weak(binding->next, binding)) {
  }
  return *binding;
}

}  // namespace tileblas
