#include "frontend/loader/loaded_object.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

namespace tileblas {
namespace {

constexpr ElfW(Half) hidden_version = 0x8000;

/// The entries of the version tables are linked by byte offsets, and 0 ends a list.
template <class To>
const To* follow(const void* from, std::size_t offset) {
  return offset == 0 ? nullptr
                     : reinterpret_cast<const To*>(static_cast<const char*>(from) + offset);
}

std::uint32_t gnu_hash_of(std::string_view name) {
  std::uint32_t hash = 5381;
  for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
  return hash;
}

}  // namespace

bool is_mapped(const void* address) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  void* const page = reinterpret_cast<void*>(number - number % sysconf(_SC_PAGESIZE));
  return msync(page, 1, MS_ASYNC) == 0 || errno != ENOMEM;
}

LoadedObject::LoadedObject(const link_map& map) : map_(&map) {
  for (const ElfW(Dyn)* entry = map.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    // The loader turns the offsets of most tables into addresses, but not in the vDSO. Some kernels
    // link that at the top of the address space, so its offsets count as negative.
    const auto locate = [&]<class T>(const T*& table) {
      const ElfW(Addr) place = entry->d_un.d_ptr;
      const bool is_offset =
          entry->d_tag == DT_VERDEF || entry->d_tag == DT_VERNEED ||
          static_cast<std::intptr_t>(place) < static_cast<std::intptr_t>(map.l_addr);
      table = reinterpret_cast<const T*>(is_offset ? place + map.l_addr : place);
    };
    switch (entry->d_tag) {
      case DT_STRTAB: locate(strings_); break;
      case DT_SYMTAB: locate(symbols_); break;
      case DT_GNU_HASH: locate(gnu_hash_); break;
      case DT_HASH: locate(sysv_hash_); break;
      case DT_VERSYM: locate(versions_); break;
      case DT_VERDEF: locate(versions_defined_); break;
      case DT_VERNEED: locate(versions_needed_); break;
      case DT_RELA: locate(data_relocations_.first); break;
      case DT_RELASZ: data_relocations_.count = entry->d_un.d_val / sizeof(ElfW(Rela)); break;
      case DT_RELACOUNT: data_relocations_.without_symbols = entry->d_un.d_val; break;
      case DT_JMPREL: locate(call_relocations_.first); break;
      case DT_PLTRELSZ: call_relocations_.count = entry->d_un.d_val / sizeof(ElfW(Rela)); break;
      case DT_SONAME: soname_ = entry->d_un.d_val; break;
      default: break;
    }
  }
}

/// A GNU hash table covers the symbols from this one on, and the imports come before it.
std::uint32_t LoadedObject::hashed_symbols_start() const {
  if (gnu_hash_ != nullptr) return gnu_hash_[1];
  return sysv_hash_ != nullptr ? sysv_hash_[1] : 0;  // The number of symbols.
}

/// Visits the number of each symbol with that name, apart from the imports that no table covers.
void LoadedObject::for_each_symbol_named(std::string_view name, auto visit) const {
  const auto consider = [&](std::uint32_t symbol) {
    if (text_at(symbols_[symbol].st_name) == name) visit(symbol);
  };
  if (gnu_hash_ == nullptr) {
    for (std::uint32_t symbol = 1; symbol < hashed_symbols_start(); ++symbol) consider(symbol);
    return;
  }
  const std::uint32_t bucket_count = gnu_hash_[0];
  const std::uint32_t filter_words = gnu_hash_[2];
  const std::uint32_t* const buckets = gnu_hash_ + 4 + filter_words * (sizeof(ElfW(Addr)) / 4);
  const std::uint32_t* const chains = buckets + bucket_count;
  const std::uint32_t hash = gnu_hash_of(name);
  std::uint32_t symbol = bucket_count > 0 ? buckets[hash % bucket_count] : 0;
  for (bool is_last = symbol == 0; !is_last; ++symbol) {
    // A chain has each symbol's hash, but its lowest bit marks the end.
    const std::uint32_t link = chains[symbol - hashed_symbols_start()];
    if ((link | 1) == (hash | 1)) consider(symbol);
    is_last = (link & 1) != 0;
  }
}

std::string_view LoadedObject::version_of(std::uint32_t symbol) const {
  const int index = versions_ != nullptr ? versions_[symbol] & ~hidden_version : 0;
  if (index <= VER_NDX_GLOBAL) return {};
  for (const auto* own = versions_defined_; own != nullptr;
       own = follow<ElfW(Verdef)>(own, own->vd_next)) {
    if (own->vd_ndx == index) return text_at(follow<ElfW(Verdaux)>(own, own->vd_aux)->vda_name);
  }
  for (const auto* file = versions_needed_; file != nullptr;
       file = follow<ElfW(Verneed)>(file, file->vn_next)) {
    for (const auto* needed = follow<ElfW(Vernaux)>(file, file->vn_aux); needed != nullptr;
         needed = follow<ElfW(Vernaux)>(needed, needed->vna_next)) {
      if ((needed->vna_other & ~hidden_version) == index) return text_at(needed->vna_name);
    }
  }
  return {};
}

// As in the loader, a definition with no version suits any reference. A reference with no version
// gets the object's first version of the symbol, or else the default one.
void* LoadedObject::find(SymbolReference reference) const {
  const ElfW(Sym)* match = nullptr;
  const ElfW(Sym)* by_default = nullptr;
  for_each_symbol_named(reference.name, [&](std::uint32_t symbol) {
    if (symbols_[symbol].st_shndx == SHN_UNDEF) return;
    const std::string_view version = version_of(symbol);
    const bool takes_any = reference.version.empty();
    if (version.empty() || version == reference.version ||
        (takes_any && (versions_[symbol] & ~hidden_version) == VER_NDX_GLOBAL + 1)) {
      match = &symbols_[symbol];
    } else if (takes_any && (versions_[symbol] & hidden_version) == 0) {
      by_default = &symbols_[symbol];
    }
  });
  if (match == nullptr) match = by_default;
  if (match == nullptr) return nullptr;

  void* const address = reinterpret_cast<void*>(map_->l_addr + match->st_value);
  if (ELF64_ST_TYPE(match->st_info) != STT_GNU_IFUNC) return address;
  return reinterpret_cast<void* (*)(unsigned long)>(address)(getauxval(AT_HWCAP));
}

AddressRange LoadedObject::extent_of(std::string_view name) const {
  AddressRange extent;
  for_each_symbol_named(name, [&](std::uint32_t symbol) {
    if (symbols_[symbol].st_shndx != SHN_UNDEF)
      extent = {map_->l_addr + symbols_[symbol].st_value, symbols_[symbol].st_size};
  });
  return extent;
}

std::optional<SymbolReference> LoadedObject::import_of(std::string_view name) const {
  std::optional<SymbolReference> reference;
  const auto consider = [&](std::uint32_t symbol) {
    if (symbols_[symbol].st_shndx == SHN_UNDEF && text_at(symbols_[symbol].st_name) == name) {
      reference = {name, version_of(symbol)};
    }
  };
  for (std::uint32_t symbol = 1; symbol < hashed_symbols_start(); ++symbol) consider(symbol);
  for_each_symbol_named(name, consider);
  return reference;
}

bool LoadedObject::is_needed_by(const LoadedObject& other) const {
  const auto base_name = [](std::string_view path) { return path.substr(path.rfind('/') + 1); };
  for (const ElfW(Dyn)* entry = other.map_->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != DT_NEEDED) continue;
    const std::string_view needed = other.text_at(entry->d_un.d_val);
    if ((soname_ && text_at(*soname_) == needed) || base_name(file()) == base_name(needed))
      return true;
  }
  return false;
}

}  // namespace tileblas
