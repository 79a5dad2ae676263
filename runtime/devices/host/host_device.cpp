#include "runtime/devices/host/host_device.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "runtime/emulation/on_host.hpp"
#include "runtime/support/address_space.hpp"
#include "runtime/support/work_queue.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

class HostFence final : public Fence {
 public:
  Result<bool> poll() override {
    const std::scoped_lock lock(mutex_);
    return {{}, pending_ == 0};
  }

  Status wait() override {
    std::unique_lock lock(mutex_);
    settled_.wait(lock, [this] { return pending_ == 0; });
    return {};
  }

  Result<Interval> interval() override { return {{}, interval_}; }

  template <class Operation>
  void time(const Operation& operation) {
    interval_.start = std::chrono::steady_clock::now();
    operation();
    interval_.length = std::chrono::steady_clock::now() - interval_.start;
  }

  void add_pending(int change) {
    const std::scoped_lock lock(mutex_);
    pending_ += change;
    settled_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable settled_;
  int pending_ = 0;
  Interval interval_;
};

constexpr Status out_of_host_memory{Fault::out_of_memory, "malloc", "out of host memory"};

template <class Operation>
Status enqueue(WorkQueue& queue, Fence& done, Operation operation) {
  auto& fence = static_cast<HostFence&>(done);
  try {
    queue.post([operation = std::move(operation), &fence] {
      fence.time(operation);
      fence.add_pending(-1);
    });
  } catch (const std::bad_alloc&) {
    return out_of_host_memory;
  }
  fence.add_pending(1);
  return {};
}

class HostDevice final : public Device {
 public:
  std::string_view name() const override { return "host"; }

  Result<MemoryInfo> memory() override {
    // The kernel's count of free pages leaves out the page cache, so it says little.
    const Index total = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return {{}, {total, total}};
  }

  Result<Buffer> allocate(MemoryKind /*kind*/, Index bytes) override {
    void* memory = std::aligned_alloc(slot_alignment, round_up(bytes, slot_alignment));
    if (memory == nullptr)
      return {{Fault::out_of_memory, "malloc", out_of_host_memory.cause, bytes, free_host_bytes()}};
    return {{}, Buffer(static_cast<std::byte*>(memory), std::free)};
  }

  Result<std::unique_ptr<Fence>> make_fence(Timing /*timing*/) override {
    std::unique_ptr<Fence> fence(new (std::nothrow) HostFence);
    return {fence ? Status{} : out_of_host_memory, std::move(fence)};
  }

  Result<const char*> obstacle_to_watching(ConstMatrix /*memory*/) override {
    void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (driver == nullptr) return {};
    dlclose(driver);
    return {{}, "CUDA is loaded, and only a GPU can tell whether it may write an operand"};
  }

  Result<bool> connect(Device& /*source*/) override { return {{}, true}; }

  Status copy(Link link, ConstMatrix from, Matrix to, Fence& done) override {
    return enqueue(queues_[compute_lanes + static_cast<int>(link)], done, [=] {
      for (Index j = 0; j < to.cols; ++j)
        std::memcpy(to.column(j), from.column(j), to.column_bytes());
    });
  }

  Status launch(int lane, std::span<const Launch> launches, const Resources& resources,
                Fence& done) override try {
    return enqueue(queues_[lane], done,
                   [resources, kept = std::vector(launches.begin(), launches.end())] {
                     for (const Launch& launch : kept) {
                       is_emulation(launch.kernel.operation)
                           ? emulation::run_on_host(launch, resources.emulation)
                           : resources.on_cpu(launch);
                     }
                   });
  } catch (const std::bad_alloc&) {
    return out_of_host_memory;
  }

  Result<const char*> prepare(Feature /*feature*/) override { return {}; }

  // The CPU's kernels allocate their own.
  Result<std::optional<Index>> workspace_bytes(const Launch& /*launch*/) override {
    return {{}, 0};
  }

  void drain() override {
    for (WorkQueue& queue : queues_) queue.flush();
  }

 private:
  std::array<WorkQueue, compute_lanes + link_count> queues_;
};

}  // namespace

std::unique_ptr<Device> make_host_device() { return std::make_unique<HostDevice>(); }

}  // namespace tileblas
