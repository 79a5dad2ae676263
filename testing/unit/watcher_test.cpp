#include "frontend/keeping/watcher.hpp"

#include <gtest/gtest.h>

#include <array>
#include <atomic>

namespace tileblas::test {
namespace {

constinit std::atomic<Index> cuda_descriptors = 0;
constinit std::atomic<int> counts_taken = 0;

/// The third count also sees one that is open for a moment.
Index count_descriptors() { return cuda_descriptors + (++counts_taken == 3 ? 1 : 0); }

TEST(Watcher, YieldsToANewCudaContextButNotToAPassingDescriptor) {
  alignas(65536) static std::array<char, 65536> memory;
  memory.fill(1);
  cuda_descriptors = 9, counts_taken = 0;
  Watcher watcher(count_descriptors);
  std::string obstacle;
  const auto id = watcher.begin({reinterpret_cast<std::uintptr_t>(memory.data()), memory.size()},
                                /*yields_to_cuda=*/true, obstacle);
  if (!id) GTEST_SKIP() << obstacle;

  while (counts_taken < 6 && watcher.has(*id)) std::this_thread::yield();
  ASSERT_TRUE(watcher.is_unchanged(*id));
  ++cuda_descriptors;
  for (const int last = counts_taken + 4; counts_taken < last && watcher.has(*id);)
    std::this_thread::yield();
  EXPECT_FALSE(watcher.has(*id));
}

}  // namespace
}  // namespace tileblas::test
