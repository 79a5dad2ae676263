#include "frontend/loader/segments.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace tileblas {

std::optional<Segments> Segments::around(const void* address) {
  struct Question {
    const void* address;
    std::optional<Segments> answer;
  } question{address, {}};
  const auto look = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    auto& [wanted, answer] = *static_cast<Question*>(data);
    // A new library lies below most others, whose headers are then not worth reading.
    if (reinterpret_cast<std::intptr_t>(wanted) < static_cast<std::intptr_t>(object->dlpi_addr))
      return 0;
    link_map place{.l_addr = object->dlpi_addr};
    const std::span headers(object->dlpi_phdr, object->dlpi_phnum);
    if (!Segments(place, headers).has(PT_LOAD, 0, wanted)) return 0;
    for (const link_map* map = _r_debug.r_map; map != nullptr; map = map->l_next) {
      if (map->l_name == object->dlpi_name && map->l_addr == object->dlpi_addr)
        answer.emplace(*map, headers);
    }
    return 1;
  };
  dl_iterate_phdr(look, &question);
  return question.answer;
}

AddressRange Segments::extent() const {
  std::uintptr_t low = UINTPTR_MAX;
  std::uintptr_t high = 0;
  for (const auto& header : headers_) {
    if (header.p_type != PT_LOAD) continue;
    low = std::min(low, header.p_vaddr);
    high = std::max(high, header.p_vaddr + header.p_memsz);
  }
  return low < high ? AddressRange{map_->l_addr + low, high - low} : AddressRange{};
}

bool Segments::has(ElfW(Word) type, ElfW(Word) flags, const void* address) const {
  return std::ranges::any_of(headers_, [&](const auto& header) {
    return header.p_type == type && (header.p_flags & flags) == flags &&
           AddressRange{map_->l_addr + header.p_vaddr, header.p_memsz}.contains(address);
  });
}

void Segments::rewrite(void** slot, void* value) const {
  if (!has(PT_LOAD, PF_W, slot)) return;
  const auto page_bytes = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  char* const page =
      reinterpret_cast<char*>(slot) - reinterpret_cast<std::uintptr_t>(slot) % page_bytes;
  // The loader protects the pages that end within this segment, once it has filled them in.
  const bool is_protected = has(PT_GNU_RELRO, 0, page + page_bytes - 1);
  if (is_protected && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return;
  std::memcpy(slot, &value, sizeof value);
  if (is_protected) mprotect(page, page_bytes, PROT_READ);
}

void* const* Segments::slot_called_before([[maybe_unused]] const void* return_address) const {
#if defined(__x86_64__)
  // What an instruction names, if it has that opcode and then an offset from its own end.
  const auto operand_of = [this](const char* at, std::string_view opcode) -> const char* {
    std::int32_t offset = 0;
    const char* const end = at + opcode.size() + sizeof offset;
    if (!is_code(at) || !is_code(end - 1) || std::string_view(at, opcode.size()) != opcode)
      return nullptr;
    std::memcpy(&offset, end - sizeof offset, sizeof offset);
    return end + offset;
  };
  const auto* const after = static_cast<const char*>(return_address);
  const char* slot = operand_of(after - 6, "\xff\x15");         // call *slot
  if (const char* const plt = operand_of(after - 5, "\xe8")) {  // call plt
    // jmp *slot, perhaps after endbr64 and bnd
    for (const char* jump :
         {"\xff\x25", "\xf3\x0f\x1e\xfa\xff\x25", "\xf3\x0f\x1e\xfa\xf2\xff\x25"}) {
      if (slot == nullptr) slot = operand_of(plt, jump);
    }
  }
  return reinterpret_cast<void* const*>(slot);
#else
  return nullptr;
#endif
}

}  // namespace tileblas
