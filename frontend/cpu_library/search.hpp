// Finds CPU libraries' definitions of a symbol. The `find_` functions neither allocate nor
// wait for the loader's lock, unless the C library is unknown.
#pragma once

#include <array>
#include <span>

#include "frontend/cpu_library/width_probe.hpp"
#include "frontend/loader/loader.hpp"

namespace tileblas {

/// A CPU library's version of a symbol.
struct Definition {
  void* function = nullptr;
  const char* file = "";
  Spelling spelling;
  const link_map* home = nullptr;  ///< Null if the loader itself was asked.
  WidthProbe probe;
  bool is_global = false;
  /// It is in a library that the plug-in which uses it does not depend on.
  bool is_borrowed = false;

  explicit operator bool() const { return function != nullptr; }
  /// It may call the library, so no `LoadedObjects` may be alive.
  IntWidth width() const {
    return spelling.width != IntWidth::unknown ? spelling.width : probe.measure();
  }
};

/// Distinct definitions, in the order in which they were added. More than a few are dropped.
class Definitions {
 public:
  void add(const Definition& definition);
  std::size_t size() const { return size_; }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.begin() + size_; }

  /// Whether they hold only for the one calling instruction, not for all of its library.
  bool are_for_one_call = false;
  /// Whether the answer may instead be a library that has been closed, of either width.
  bool may_be_closed = false;

 private:
  std::array<Definition, 8> items_;
  std::size_t size_ = 0;
};

/// The names under which a routine will do, the best first.
using Names = std::span<const Spelling>;

/// What `wanted` would have meant, without us, to the code at `caller` that has called `symbol`
/// through no stub. There can be several answers: after a tail call or a call through a pointer, it
/// is not known which library named the symbol. `previous` is an earlier answer for the same
/// caller, if any, which is kept if it is possible.
Definitions find_callers_own(const char* symbol, const Spelling& wanted, const void* caller,
                             const void* previous);

/// What the loader, which is calling, has just bound `user` to, or would have without us. Only a
/// borrowed definition has a probe.
Definition find_at_load(const LoadedObject& user, SymbolReference reference);

/// Notes that the loader will keep the definition's library for as long as `user`.
void note_tie(const LoadedObject& user, const Definition& definition);

/// In the library that holds `address`, or in one that it depends on.
Definition find_beside(Names names, const void* address);

/// In any loaded library.
Definitions find_loaded(Names names);

/// A BLAS that comes before us in the global scope, and so gets the program's calls; or null.
const char* blas_ahead_of_us();

/// Loads a library for good, since it may start threads. Returns an address in it, or null.
const void* load_library(const char* file);

/// Keeps the library loaded for good, unless that means waiting for the loader.
void keep_loaded(const Definition& definition);

/// Asks the loader itself: about a library, which it loads for good, or with no file, about those
/// that follow us in the global scope. This works with any C library.
Definition ask_loader(Names names, const char* file);

/// Asks the loader about the global scope, us included. The name must end in a zero, as those of an
/// ELF string table do.
void* find_global(std::string_view name);

/// Whether `address` lies inside an exported function of that name.
bool lies_in_function(const void* address, std::string_view name);

/// The addresses of the object that holds `address`; just that one for code made at run time.
AddressRange range_around(const void* address);

}  // namespace tileblas
