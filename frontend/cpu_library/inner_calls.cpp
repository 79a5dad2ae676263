#include "frontend/cpu_library/inner_calls.hpp"

#include "frontend/cpu_library/binding.hpp"
#include "frontend/state/caller_state.hpp"

namespace tileblas {
namespace {

/// Whether the code's library defines any of the names. `answers` keeps that for those names.
bool library_has(const void* code, std::initializer_list<const char*> names, Bindings& answers) {
  if (const Binding* known = answers.find(code)) return known->function != nullptr;
  const CallerState preserved;
  const std::uint64_t generation = loader_generation();
  void* found = nullptr;
  if (const LoadedObjects objects; const std::optional<LoadedObject> home = objects.at(code)) {
    for (const char* name : names) found = found != nullptr ? found : home->find({name});
  }
  answers.keep(range_around(code), {found}, generation);
  return found != nullptr;
}

}  // namespace

// A tail call from a LAPACK returns into tileblas.
bool lies_in_lapack(const void* code) noexcept {
  static constinit Bindings answers;
#define TILEBLAS_DLAMCH(prefix, suffix, ...) #prefix "dlamch" #suffix,
  return library_has(code, {TILEBLAS_FORTRAN_SPELLINGS(TILEBLAS_DLAMCH, ) "tileblas_version"},
                     answers);
}

bool lies_in_linpack_of_r(const void* code) noexcept {
  static constinit Bindings answers;
  return library_has(code, {"dqrdc2_"}, answers);
}

// The stack alone does not tell, since `xerbla` may have jumped out of the outer call. A workspace
// query is only forwarded, and makes inner calls too.
Nesting::Nesting(ThreadState& thread, const void* caller) noexcept
    : thread_(thread),
      is_inner_((std::less<const void*>()(this, thread.outermost_call) ||
                 thread.forwarded.encloses(this)) &&
                lies_in_lapack(caller)) {
  if (!is_inner_) thread.outermost_call = this;
}

}  // namespace tileblas
