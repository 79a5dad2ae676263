#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "frontend/machine/process_cores.hpp"
#include "runtime/matrix.hpp"
#include "runtime/support/thread.hpp"

namespace tileblas {

/// Calls `body(i)` for each i below `count`, on as many cores as the bytes that it touches are
/// worth. If threads cannot be started, the calling thread does it all.
void in_parallel(Index count, Index bytes_each, auto body) noexcept {
  constexpr Index bytes_per_thread = Index{4} << 20;
  constexpr Index most_threads = 32;
  std::atomic<Index> next = 0;
  const auto work = [&] {
    for (Index i = next++; i < count; i = next++) body(i);
  };
  std::vector<std::jthread> helpers;
  try {
    const Index wanted = std::min({count, count * bytes_each / bytes_per_thread, most_threads});
    const Cores cores = wanted > 1 ? allowed_cores() : Cores{};
    const RunOn inherited(cores);
    for (Index threads = wanted > 1 ? std::min<Index>(wanted, usable_cores()) : 1; threads > 1;
         --threads) {
      helpers.push_back(start_thread("tileblas-host", work));
    }
  } catch (const std::exception&) {
    // Those that did start still help.
  }
  work();
}

}  // namespace tileblas
