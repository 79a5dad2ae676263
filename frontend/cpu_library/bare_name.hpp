// MKL also spells dgemm_ as dgemm and as DGEMM. But many programs have a function of their own by
// such a name, with any arguments and result. So these symbols first find what the caller would
// have reached, and then jump to it or to us, with every register as it came.
#pragma once

#include "frontend/cpu_library/binding.hpp"

namespace tileblas {

struct BareName {
  const char* name;
  const char* usual_name;  ///< With the underscore.
  void (*entry)();         ///< Ours, which passes calls on by `name`.
  void (*usual_entry)();   ///< Ours, which passes them on by `usual_name`.
  Bindings targets;
};

}  // namespace tileblas

// clang-format off

/// X(name, entry, arguments...) must define `entry` as the entry point of the symbol `name`.
/// MKL exists only for x86-64.
#ifdef __x86_64__
#define TILEBLAS_BARE_NAME(X, name, usual, ...)                                                  \
  X(name, bare_##name, __VA_ARGS__)                                                              \
  extern "C" {                                                                                   \
  [[gnu::used]] BareName bare_state_##name{#name, #usual, reinterpret_cast<void (*)()>(bare_##name), \
                                           reinterpret_cast<void (*)()>(usual)};                 \
  }                                                                                              \
  asm(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n"           \
      ".cfi_startproc\nendbr64\nlea bare_state_" #name "(%rip), %r11\njmp follow_bare_name\n"    \
      ".cfi_endproc\n.size " #name ", . - " #name "\n.popsection");
#else
#define TILEBLAS_BARE_NAME(...)
#endif

#define TILEBLAS_UPPER_s(NAME) S##NAME
#define TILEBLAS_UPPER_d(NAME) D##NAME
#define TILEBLAS_UPPER_c(NAME) C##NAME
#define TILEBLAS_UPPER_z(NAME) Z##NAME
#define TILEBLAS_EXPANDED(macro, ...) macro(__VA_ARGS__)

/// Both bare names of a routine, given its precision's letter, and its name in either case.
#define TILEBLAS_BARE_NAMES(X, p, name, NAME, ...)                                               \
  TILEBLAS_BARE_NAME(X, p##name, p##name##_, __VA_ARGS__)                                        \
  TILEBLAS_EXPANDED(TILEBLAS_BARE_NAME, X, TILEBLAS_UPPER_##p(NAME), p##name##_, __VA_ARGS__)

// clang-format on
