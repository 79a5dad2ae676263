#include "runtime/devices/cuda/pinned_memory.hpp"

#include <sys/mman.h>

#include <system_error>
#include <thread>
#include <vector>

#include "runtime/support/address_space.hpp"

namespace tileblas::cuda {
namespace {

/// `cudaHostAlloc` takes 0.4 s for each GiB. Huge pages that several threads have faulted in are
/// pinned in a sixth of that.
constexpr Index least_bytes_to_register = Index{16} << 20;

void fault_in(std::byte* memory, Index bytes) {
  constexpr Index page = 4096, stretch = Index{4} << 20, most_helpers = 15;
  std::atomic<Index> next = 0;
  const auto work = [&] {
    for (Index first = 0; (first = next.fetch_add(stretch)) < bytes;) {
      for (Index at = first; at < std::min(first + stretch, bytes); at += page) memory[at] = {};
    }
  };
  std::vector<std::jthread> helpers;
  try {
    while (std::ssize(helpers) < std::min(bytes / stretch / 2, most_helpers))
      helpers.emplace_back(work);
  } catch (const std::system_error&) {
    // Those that did start still help.
  }
  work();
}

/// Null where the driver cannot register memory, as in confidential computing.
Buffer map_and_register(const Context& context, Index bytes) {
  void* const start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return {};
  Buffer memory(static_cast<std::byte*>(start),
                [bytes](std::byte* mapped) { munmap(mapped, bytes); });
  madvise(start, bytes, MADV_HUGEPAGE);
  madvise(start, bytes, MADV_DONTFORK);  // `fork` would copy pinned pages at once.
  fault_in(memory.get(), bytes);

  decltype(memory)::deleter_type release = [bytes, &context](std::byte* registered) {
    const Status status =
        context.run([=] { check(cudaHostUnregister(registered), "cudaHostUnregister"); });
    // Addresses that stay registered must stay ours. If `malloc` gave them to the program, its own
    // CUDA copies would use our old pages.
    status.ok() ? munmap(registered, bytes) : madvise(registered, bytes, MADV_DONTNEED);
  };
  if (cudaHostRegister(start, bytes, cudaHostRegisterDefault) != cudaSuccess) {
    static_cast<void>(cudaGetLastError());  // Our next kernel's launch would report it.
    return {};
  }
  return {memory.release(), std::move(release)};
}

}  // namespace

Buffer allocate_pinned(const Context& context, Index bytes) {
  if (bytes >= least_bytes_to_register) {
    if (Buffer registered = map_and_register(context, bytes)) return registered;
  }
  void* memory = nullptr;
  check_allocation(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault), "cudaHostAlloc", bytes,
                   free_host_bytes);
  return {static_cast<std::byte*>(memory), Releaser<cudaFreeHost>{&context}};
}

}  // namespace tileblas::cuda
