#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cerrno>
#include <system_error>

namespace tileblas::test {

/// Address space that takes memory only where it is touched.
template <class T>
class SparseMapping {
 public:
  explicit SparseMapping(std::size_t count)
      : bytes_(count * sizeof(T)),
        memory_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (memory_ == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    madvise(memory_, bytes_, MADV_NOHUGEPAGE);
  }
  SparseMapping(const SparseMapping&) = delete;
  SparseMapping& operator=(const SparseMapping&) = delete;
  ~SparseMapping() { munmap(memory_, bytes_); }

  T* data() const { return static_cast<T*>(memory_); }
  void protect(int access) const { ASSERT_EQ(mprotect(memory_, bytes_, access), 0); }

 private:
  std::size_t bytes_;
  void* memory_;
};

}  // namespace tileblas::test
