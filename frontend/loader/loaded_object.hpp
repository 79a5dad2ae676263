// Reads a loaded ELF object's tables directly, since `dlsym` and `dladdr` take the loader's lock.
#pragma once

#include <link.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace tileblas {

struct AddressRange {
  std::uintptr_t start = 0;
  std::uintptr_t bytes = 0;

  bool contains(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - start < bytes;
  }
  bool covers(AddressRange other) const {
    return other.start - start <= bytes && other.bytes <= bytes - (other.start - start);
  }
  friend bool operator==(const AddressRange&, const AddressRange&) = default;
};

bool is_mapped(const void* address);

/// A symbol as an object asks for it.
struct SymbolReference {
  std::string_view name;
  std::string_view version;  ///< Empty for none.
};

/// A view of the program or of a library, valid while that stays loaded. It never allocates.
class LoadedObject {
 public:
  explicit LoadedObject(const link_map& map);

  const link_map& map() const { return *map_; }
  /// Empty for the program itself.
  std::string_view file() const { return map_->l_name; }

  /// The definition that the loader would accept for `reference`, or null.
  void* find(SymbolReference reference) const;

  /// The addresses that its definition of a symbol covers; none if it has no such definition.
  AddressRange extent_of(std::string_view name) const;

  /// How the object refers to a symbol that it does not define, if it does.
  std::optional<SymbolReference> import_of(std::string_view name) const;

  /// Calls `visit(reference, slot)` for each word that the loader fills with a symbol's address.
  void for_each_slot(auto visit) const {
    for (const auto& [first, count, without_symbols] : {data_relocations_, call_relocations_}) {
      for (std::size_t i = without_symbols; i < count; ++i) {
        const auto symbol = static_cast<std::uint32_t>(ELF64_R_SYM(first[i].r_info));
        if (symbol == 0 || first[i].r_addend != 0) continue;
        visit(SymbolReference{text_at(symbols_[symbol].st_name), version_of(symbol)},
              reinterpret_cast<void**>(map_->l_addr + first[i].r_offset));
      }
    }
  }

  /// Whether it is one of the libraries that `other` names as needed.
  bool is_needed_by(const LoadedObject& other) const;

 private:
  struct Relocations {
    const ElfW(Rela) * first = nullptr;
    std::size_t count = 0;
    std::size_t without_symbols = 0;  ///< These come first.
  };

  std::string_view text_at(std::size_t offset) const { return strings_ + offset; }
  std::uint32_t hashed_symbols_start() const;
  std::string_view version_of(std::uint32_t symbol) const;
  void for_each_symbol_named(std::string_view name, auto visit) const;

  const link_map* map_;
  const char* strings_ = nullptr;
  const ElfW(Sym) * symbols_ = nullptr;
  const std::uint32_t* gnu_hash_ = nullptr;
  const std::uint32_t* sysv_hash_ = nullptr;
  const ElfW(Half) * versions_ = nullptr;
  const ElfW(Verdef) * versions_defined_ = nullptr;
  const ElfW(Verneed) * versions_needed_ = nullptr;
  std::optional<std::size_t> soname_;
  Relocations data_relocations_;
  Relocations call_relocations_;
};

}  // namespace tileblas
