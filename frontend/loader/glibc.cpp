#include "frontend/loader/glibc.hpp"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "frontend/loader/loaded_object.hpp"

namespace tileblas::glibc {
namespace {

using Word = std::uint64_t;
constexpr std::size_t words_per_mutex = sizeof(pthread_mutex_t) / sizeof(Word);

/// The program's own entry shows where the fields are, since we know three of their values.
std::optional<std::size_t> find_map_fields(const link_map& program) {
  constexpr std::size_t last_offset = 1024;
  for (std::size_t offset = sizeof program; offset < last_offset; offset += sizeof(Word)) {
    const Loader guess{.map_fields_offset = offset};
    const MapFields& fields = guess.fields_of(program);
    if (reinterpret_cast<Word>(fields.segments) == getauxval(AT_PHDR) &&
        fields.entry == getauxval(AT_ENTRY) && fields.segment_count == getauxval(AT_PHNUM) &&
        fields.search_list_size > 1 && is_mapped(fields.search_list) &&
        fields.search_list[0] == &program) {
      return offset;
    }
  }
  return std::nullopt;
}

/// The loader's global state begins with its list of objects and their number. Further on come the
/// load lock, the list lock, in newer versions a third lock, and then the number of loads. The list
/// lock must be held, which is how it is recognised.
std::optional<Loader> find_locks_and_counts(const link_map& program, Word loads) {
  AddressRange extent;
  for (const link_map* map = &program; map != nullptr && extent.bytes == 0; map = map->l_next)
    extent = LoadedObject(*map).extent_of("_rtld_global");
  auto* const state = reinterpret_cast<Word*>(extent.start);
  if (state == nullptr || state[0] != reinterpret_cast<Word>(&program)) return std::nullopt;

  const auto mutex_at = [](Word* word) { return reinterpret_cast<pthread_mutex_t*>(word); };
  const auto is_ours = [&, self = syscall(SYS_gettid)](Word* word) {
    const auto& mutex = mutex_at(word)->__data;
    return mutex.__owner == self && mutex.__kind == PTHREAD_MUTEX_RECURSIVE && mutex.__count > 0;
  };
  for (Word* word = state + words_per_mutex; extent.contains(word + 2 * words_per_mutex); ++word) {
    // In a library's constructor, the load lock before it is ours too.
    if (!is_ours(word) || is_ours(word + words_per_mutex)) continue;
    for (Word* count : {word + words_per_mutex, word + 2 * words_per_mutex}) {
      if (*count != loads) continue;
      return Loader{mutex_at(word - words_per_mutex), mutex_at(word), count,
                    reinterpret_cast<unsigned*>(state + 1)};
    }
  }
  return std::nullopt;
}

}  // namespace

const Loader* loader() noexcept {
  static constinit std::atomic<bool> has_looked = false;
  if (has_looked) return known_loader;
  // The list lock also keeps other threads out of this callback.
  const auto look = [](dl_phdr_info* first, std::size_t /*size*/, void* /*unused*/) {
    static constinit Loader found{};
    const link_map& program = *_r_debug.r_map;
    // Otherwise we are in a namespace of `dlmopen`.
    if (has_looked || first->dlpi_addr != program.l_addr) return 1;
    const std::optional<std::size_t> offset = find_map_fields(program);
    if (const auto parts = find_locks_and_counts(program, first->dlpi_adds); parts && offset) {
      found = *parts;
      found.map_fields_offset = *offset;
      known_loader = &found;
    }
    has_looked = true;
    return 1;
  };
  dl_iterate_phdr(look, nullptr);
  has_looked = true;
  return known_loader;
}

}  // namespace tileblas::glibc
