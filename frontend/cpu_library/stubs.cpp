#include "frontend/cpu_library/stubs.hpp"

#include <algorithm>
#include <array>

#include "frontend/loader/loaded_object.hpp"
#include "frontend/state/thread_state.hpp"

#if defined(__x86_64__)

// Stub i puts i in a scratch register. All that a BLAS routine takes in registers is saved around
// the call that notes it.
asm(R"(
  .pushsection .text
  .balign 16
  .globl tileblas_stubs
  .hidden tileblas_stubs
tileblas_stubs:
  .cfi_startproc
  .set .Lstub, 0
  .rept 4096
    endbr64
    movl $.Lstub, %r11d
    jmp .Lcommon
    .balign 16
    .set .Lstub, .Lstub + 1
  .endr
.Lcommon:
  subq $72, %rsp
  .cfi_adjust_cfa_offset 72
  movq %rdi, (%rsp);   movq %rsi, 8(%rsp); movq %rdx, 16(%rsp);  movq %rcx, 24(%rsp)
  movq %r8, 32(%rsp);  movq %r9, 40(%rsp); movq %xmm0, 48(%rsp); movq %xmm1, 56(%rsp)
  movl %r11d, %edi
  call tileblas_enter_stub
  movq (%rsp), %rdi;   movq 8(%rsp), %rsi; movq 16(%rsp), %rdx;  movq 24(%rsp), %rcx
  movq 32(%rsp), %r8;  movq 40(%rsp), %r9; movq 48(%rsp), %xmm0; movq 56(%rsp), %xmm1
  addq $72, %rsp
  .cfi_adjust_cfa_offset -72
  jmp *%rax
  .cfi_endproc
  .popsection
)");

namespace tileblas {
namespace {

// As above.
constexpr std::size_t stub_count = 4096;
constexpr std::size_t stub_bytes = 16;

/// Never changed once it is in use, so a call needs no lock.
constinit std::array<std::pair<void*, void*>, stub_count> meanings{};

}  // namespace

extern "C" [[gnu::visibility("hidden")]] char tileblas_stubs[];

extern "C" [[gnu::used]] void* tileblas_enter_stub(unsigned number) {
  const auto [entry, definition] = meanings[number];
  ThreadState::get().own_definition = definition;
  return entry;
}

void* stub_for(void* entry, void* definition) {
  const std::pair wanted(entry, definition);
  const auto stub = std::ranges::find_if(
      meanings, [&](const auto& meaning) { return meaning == wanted || meaning.first == nullptr; });
  if (stub == meanings.end()) return definition;
  if (*stub != wanted) *stub = wanted;
  return tileblas_stubs + (stub - meanings.begin()) * stub_bytes;
}

bool is_stub(const void* address) {
  const auto first = reinterpret_cast<std::uintptr_t>(tileblas_stubs);
  return AddressRange{first, stub_count * stub_bytes}.contains(address);
}

}  // namespace tileblas

#else

void* tileblas::stub_for(void* entry, void* /*definition*/) { return entry; }
bool tileblas::is_stub(const void* /*address*/) { return false; }

#endif
