#include "bench/operand_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <system_error>

#include "runtime/support/file.hpp"

namespace tileblas::bench {
namespace {

[[noreturn]] void fail(const std::string& action, int error = errno) {
  throw std::system_error(error, std::generic_category(), "cannot " + action);
}

std::byte* map(std::byte* address, Index bytes, int flags, int file) {
  void* const mapping = mmap(address, bytes, PROT_READ | PROT_WRITE, flags, file, 0);
  if (mapping == MAP_FAILED) fail("map an operand");
  return static_cast<std::byte*>(mapping);
}

std::byte* map_small_pages(std::byte* address, Index bytes, int flags) {
  std::byte* const mapping = map(address, bytes, flags | MAP_PRIVATE | MAP_ANONYMOUS, -1);
  madvise(mapping, bytes, MADV_NOHUGEPAGE);  // Fails only in a kernel that has none.
  return mapping;
}

Buffer own(std::byte* mapping, Index bytes) {
  return {mapping, [bytes](std::byte* address) { munmap(address, bytes); }};
}

}  // namespace

Buffer from_malloc(Index bytes) {
  Buffer memory(static_cast<std::byte*>(std::malloc(bytes)), std::free);
  if (!memory) throw std::bad_alloc();
  return memory;
}

Buffer small_pages(Index bytes) { return own(map_small_pages(nullptr, bytes, 0), bytes); }

void renew_small_pages(std::byte* memory, Index bytes) {
  map_small_pages(memory, bytes, MAP_FIXED);
}

Buffer mapped_file(Index bytes) {
  std::string path = std::filesystem::temp_directory_path() / "tileblas-bench-XXXXXX";
  const File file(fdopen(mkstemp(path.data()), "r+"));
  if (!file) throw std::runtime_error("cannot create " + path);
  unlink(path.c_str());
  // A full disk would otherwise show as SIGBUS.
  if (const int error = posix_fallocate(fileno(file.get()), 0, bytes); error != 0) {
    fail("make room for " + path, error);
  }
  return own(map(nullptr, bytes, MAP_SHARED, fileno(file.get())), bytes);
}

void make_read_only(std::byte* mapping, Index bytes) {
  if (mprotect(mapping, bytes, PROT_READ) != 0) fail("protect an operand");
}

}  // namespace tileblas::bench
