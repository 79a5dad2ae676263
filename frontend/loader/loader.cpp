#include "frontend/loader/loader.hpp"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <stdexcept>
#include <thread>

#include "runtime/support/path.hpp"

namespace tileblas {
namespace {

using namespace std::chrono_literals;

constinit std::atomic<bool> has_been_loaded = false;
constinit unsigned objects_at_start = 1;

/// The threads that may hold the list's lock through a `LoadedObjects`.
constinit std::atomic<int> list_readers = 0;

/// The threads that are in `open_cpu_library`.
constinit std::atomic<int> openers = 0;

/// The threads that are in `fork`.
constinit std::atomic<int> forkers = 0;

/// How long those two wait for each other. Either may be held up by a lock that the other has.
constexpr std::chrono::seconds longest_wait_around_fork{5};

bool wait_until(std::chrono::milliseconds longest, auto has_happened) {
  const auto deadline = std::chrono::steady_clock::now() + longest;
  while (!has_happened()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(100us);
  }
  return true;
}

/// A child would find a half-loaded library in the list, and nobody would finish loading it.
void finish_opening() {
  ++forkers;
  if (!is_called_by_loader()) wait_until(longest_wait_around_fork, [] { return openers == 0; });
}

/// A forked child does not have those threads, and glibc would leave the list's lock taken.
void forget_other_threads() {
  openers = 0;
  forkers = 0;
  if (list_readers.exchange(0) > 0)
    *glibc::loader()->list_lock = pthread_mutex_t PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

/// The libraries that were loaded with the program run their constructors before a preloaded one.
[[gnu::constructor]] void at_load() {
  if (const glibc::Loader* loader = glibc::loader()) objects_at_start = *loader->objects;
  pthread_atfork(
      finish_opening, [] { --forkers; }, forget_other_threads);
  has_been_loaded = true;
}

int owner_of(const pthread_mutex_t* mutex) {
  return __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED);
}

}  // namespace

// The list changes only in brief moments. Whoever holds its lock for longer is not changing it: a
// callback of `dl_iterate_phdr` that may be waiting for us, or a thread that a fork left behind.
LoadedObjects::LoadedObjects(bool is_list_locked) {
  if (is_list_locked) program_ = _r_debug.r_map;
  if (loader_ == nullptr) return;
  ++list_readers;
  is_locked_ = wait_until(50ms, [this] { return pthread_mutex_trylock(loader_->list_lock) == 0; });
  program_ = _r_debug.r_map;
}

LoadedObjects::~LoadedObjects() {
  if (is_locked_) pthread_mutex_unlock(loader_->list_lock);
  if (loader_ != nullptr) --list_readers;
}

LoaderPause::LoaderPause() {
  static constinit std::atomic<std::uint64_t> last_given_up = 0;
  if (loader_ == nullptr) return;
  is_locked_ = pthread_mutex_trylock(loader_->load_lock) == 0;
  for (std::uint64_t seen = last_given_up;
       !is_locked_ && (openers > 0 || seen != loader_generation());) {
    seen = loader_generation();
    const std::chrono::nanoseconds end = std::chrono::system_clock::now().time_since_epoch() + 50ms;
    const timespec deadline{end / 1s, (end % 1s).count()};
    is_locked_ = pthread_mutex_timedlock(loader_->load_lock, &deadline) == 0;
    if (!is_locked_) last_given_up = seen;
  }
}

LoaderPause::~LoaderPause() {
  if (is_locked_) pthread_mutex_unlock(loader_->load_lock);
}

bool LoadedObjects::is_readable(const link_map& map) {
  return map.l_ld != nullptr && (_r_debug.r_state == r_debug::RT_CONSISTENT || is_mapped(map.l_ld));
}

Segments LoadedObjects::segments_of(const LoadedObject& object) const {
  const glibc::MapFields& fields = loader_->fields_of(object.map());
  return {object.map(), {fields.segments, fields.segment_count}};
}

std::optional<LoadedObject> LoadedObjects::at(const void* address) const {
  if (loader_ == nullptr) return std::nullopt;
  return first(
      [&](const LoadedObject& object) { return segments_of(object).extent().contains(address); });
}

LoadedObjects::Scope LoadedObjects::search_list(const link_map& map) const {
  // The loader publishes a list before its size.
  const glibc::MapFields& fields = loader_->fields_of(map);
  const unsigned size = __atomic_load_n(&fields.search_list_size, __ATOMIC_ACQUIRE);
  return fields.search_list != nullptr ? Scope(fields.search_list, size) : Scope{};
}

LoadedObjects::Scope LoadedObjects::local_scope(const LoadedObject& object) const {
  unsigned place = 0;
  for (const link_map* map = program_; map != nullptr; map = map->l_next, ++place) {
    if (place >= objects_at_start && std::ranges::count(search_list(*map), &object.map()) > 0)
      return search_list(*map);
    if (map == &object.map()) break;
  }
  return {};
}

LoadedObjects::Scope LoadedObjects::scope_that_has(const LoadedObject& object) const {
  if (loader_ == nullptr) return {};
  const Scope global = global_scope();
  return std::ranges::count(global, &object.map()) > 0 ? global : local_scope(object);
}

bool LoadedObjects::was_loaded_before(const link_map& first, const link_map& second) {
  const link_map* later = first.l_next;
  while (later != nullptr && later != &second) later = later->l_next;
  return later != nullptr;
}

void* open_cpu_library(const char* file) {
  const auto enter = [] {
    ++openers;
    if (forkers == 0) return true;
    --openers;
    return false;
  };
  if (!wait_until(longest_wait_around_fork, enter)) ++openers;
  void* const handle = dlopen(file, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  // A fork that has begun does not run the handler with which OpenBLAS has just arranged to stop
  // its threads, and the child would wait for them for ever. They start again when they are needed.
  const bool is_forking = forkers > 0;
  if (void* stop =
          is_forking && handle != nullptr ? dlsym(handle, "blas_thread_shutdown_") : nullptr)
    reinterpret_cast<int (*)()>(stop)();
  --openers;
  if (is_forking) wait_until(longest_wait_around_fork, [] { return forkers == 0; });
  return handle;
}

bool is_in_dlopen() {
  const glibc::Loader* loader = glibc::loader();
  return loader != nullptr ? owner_of(loader->load_lock) == syscall(SYS_gettid)
                           : has_been_loaded.load();
}

bool is_called_by_loader() {
  const glibc::Loader* loader = glibc::loader();
  return !has_been_loaded ||
         (loader != nullptr && owner_of(loader->load_lock) == syscall(SYS_gettid));
}

bool wait_for_loader() {
  static constinit std::atomic<std::uint64_t> last_given_up = 0;
  const glibc::Loader* loader = glibc::loader();
  const auto is_free = [loader] {
    return owner_of(loader->load_lock) == 0 && owner_of(loader->list_lock) == 0;
  };
  if (loader == nullptr || is_free() || owner_of(loader->load_lock) == syscall(SYS_gettid))
    return true;
  if (last_given_up != loader_generation() && wait_until(1s, is_free)) return true;
  last_given_up = loader_generation();
  return false;
}

bool ends_in_mapped_memory(ConstMatrix matrix) {
  if (matrix.rows == 0 || matrix.cols == 0) return true;
  constexpr Index most_elements = Index{1} << 48;
  if (matrix.rows > most_elements || matrix.ld > most_elements / matrix.cols) return false;
  return is_mapped(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(matrix.data) +
                                                 matrix.span_bytes() - 1));
}

std::filesystem::path own_file() {
  // The name may be relative to a working directory that has changed since; the origin is not.
  Dl_info self{};
  void* map = nullptr;
  std::array<char, PATH_MAX> origin{};
  if (dladdr1(reinterpret_cast<void*>(&at_load), &self, &map, RTLD_DL_LINKMAP) == 0 ||
      dlinfo(map, RTLD_DI_ORIGIN, origin.data()) != 0) {
    throw std::runtime_error("the loader does not know where libtileblas.so is");
  }
  const auto file = join(origin.data(), std::filesystem::path(self.dli_fname).filename());
  return realpath(file.c_str(), origin.data()) != nullptr ? origin.data() : file;
}

}  // namespace tileblas
