#include "frontend/cpu_library/bare_name.hpp"

#include "frontend/process/caller_state.hpp"

#ifdef __x86_64__

namespace tileblas {
namespace {

/// A BLAS has the usual name at the same address.
void* find_target(const BareName& symbol, const void* caller) {
  const Spelling usual{symbol.usual_name};
  for (const Definition& own : find_callers_own({symbol.name}, caller, nullptr)) {
    if (find_beside({&usual, 1}, own.function).function == own.function)
      return reinterpret_cast<void*>(symbol.entry);
    if (own.is_borrowed) keep_loaded(own);
    return own.function;
  }
  return reinterpret_cast<void*>(symbol.usual_entry);
}

}  // namespace

extern "C" [[gnu::used]] void* target_of_bare_name(BareName& symbol, const void* caller) noexcept {
  if (const Binding* known = symbol.targets.find(caller)) return known->function;
  const CallerState preserved;
  const std::uint64_t generation = loader_generation();
  const Binding target{find_target(symbol, caller)};
  symbol.targets.keep(caller, target, generation);
  return target.function;
}

}  // namespace tileblas

// Entered with the symbol's `BareName` in r11. It saves the registers that can hold arguments: six
// of integers, eight of floating point, and rax, which counts the latter in a variadic call.
asm(R"(
  .pushsection .text
  .globl follow_bare_name
  .hidden follow_bare_name
  .type follow_bare_name, @function
follow_bare_name:
  .cfi_startproc
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    push %\register
    .cfi_adjust_cfa_offset 8
  .endr
  sub $128, %rsp
  .cfi_adjust_cfa_offset 128
  .irp i, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\i, 16 * \i(%rsp)
  .endr

  mov %r11, %rdi
  mov 128 + 7 * 8(%rsp), %rsi  # The return address.
  call target_of_bare_name
  mov %rax, %r11

  .irp i, 0, 1, 2, 3, 4, 5, 6, 7
    movups 16 * \i(%rsp), %xmm\i
  .endr
  add $128, %rsp
  .cfi_adjust_cfa_offset -128
  .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
  .cfi_endproc
  .size follow_bare_name, . - follow_bare_name
  .popsection
)");

#endif
