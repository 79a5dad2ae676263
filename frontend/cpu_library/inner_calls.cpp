#include "frontend/cpu_library/inner_calls.hpp"

#include "frontend/cpu_library/binding.hpp"
#include "frontend/state/caller_state.hpp"

namespace tileblas {
namespace {

/// A symbol that shows the code's library to be a LAPACK, or tileblas, where a tail call returns.
void* mark_of_lapack(const void* code) {
  const LoadedObjects objects;
  const std::optional<LoadedObject> home = objects.at(code);
#define TILEBLAS_DLAMCH(prefix, suffix, ...) #prefix "dlamch" #suffix,
  for (const char* name : {TILEBLAS_FORTRAN_SPELLINGS(TILEBLAS_DLAMCH, ) "tileblas_version"}) {
    if (void* const mark = home ? home->find({name}) : nullptr) return mark;
  }
  return nullptr;
}

}  // namespace

bool lies_in_lapack(const void* code) noexcept {
  static constinit Bindings marks;
  if (const Binding* known = marks.find(code)) return known->function != nullptr;
  const CallerState preserved;
  const std::uint64_t generation = loader_generation();
  void* const mark = mark_of_lapack(code);
  marks.keep(range_around(code), {mark}, generation);
  return mark != nullptr;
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
