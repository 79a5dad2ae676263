#include "testing/support/faulty_device.hpp"

#include <cstring>

#include "frontend/cpu_library/cpu_kernel.hpp"
#include "runtime/devices/host/host_device.hpp"

namespace tileblas::test {
namespace {

/// Decides the fate of each operation on one device.
class Fate {
 public:
  explicit Fate(Sabotage& sabotage) : sabotage_(sabotage) {}

  /// Runs `operation`, unless it is to fail.
  template <class Operation>
  auto attempt(Operation operation) -> decltype(operation()) {
    const bool is_due = ++sabotage_.operations == sabotage_.failing_operation;
    if (!is_due && !dead_) return operation();
    dead_ = sabotage_.fault == Fault::fatal;
    return {Status{sabotage_.fault, "a test", "sabotage"}};
  }

  /// For operations whose number depends on timing.
  bool is_dead() const { return dead_; }

 private:
  Sabotage& sabotage_;
  std::atomic<bool> dead_ = false;
};

class FaultyFence final : public Fence {
 public:
  FaultyFence(Fate& fate, std::unique_ptr<Fence> inner) : fate_(fate), inner_(std::move(inner)) {}

  // Only the poll that sees the end counts, so that a sweep is the same length on every run.
  Result<bool> poll() override {
    const Result<bool> state = inner_->poll();
    return state.value || fate_.is_dead() ? fate_.attempt([&] { return state; }) : state;
  }

  Status wait() override {
    return fate_.attempt([this] { return inner_->wait(); });
  }

  Result<Interval> interval() override { return inner_->interval(); }

  static Fence& inner(Fence& fence) { return *static_cast<FaultyFence&>(fence).inner_; }

 private:
  Fate& fate_;
  std::unique_ptr<Fence> inner_;
};

class FaultyDevice final : public Device {
 public:
  explicit FaultyDevice(Sabotage& sabotage) : sabotage_(sabotage), fate_(sabotage) {}

  std::string name() const override { return "faulty"; }

  Result<MemoryInfo> memory() override {
    return fate_.attempt([this] { return inner_->memory(); });
  }

  Result<Buffer> allocate(MemoryKind kind, Index bytes) override {
    return fate_.attempt([&] {
      return kind == MemoryKind::tiles ? allocate_tiles(bytes) : inner_->allocate(kind, bytes);
    });
  }

  Result<std::unique_ptr<Fence>> make_fence(Timing timing) override {
    return fate_.attempt([&]() -> Result<std::unique_ptr<Fence>> {
      return {{}, std::make_unique<FaultyFence>(fate_, inner_->make_fence(timing).value)};
    });
  }

  Result<bool> connect(Device& source) override {
    return fate_.attempt(
        [&] { return inner_->connect(*static_cast<FaultyDevice&>(source).inner_); });
  }

  bool can_reach(ConstMatrix /*on_host*/) override { return sabotage_.all_is_pinned; }

  Status copy(Link link, ConstMatrix from, Matrix to, Fence& done) override {
    if (to.cols > 1) ++sabotage_.unstaged_copies;
    return fate_.attempt([&] { return inner_->copy(link, from, to, FaultyFence::inner(done)); });
  }

  Status launch(int lane, const Launch& launch, Fence& done) override {
    return fate_.attempt([&] { return inner_->launch(lane, launch, FaultyFence::inner(done)); });
  }

  void drain() override { inner_->drain(); }

 private:
  Result<Buffer> allocate_tiles(Index bytes) {
    if (bytes > sabotage_.allocatable_bytes) return {{Fault::out_of_memory, "a test", "no room"}};
    Buffer buffer = inner_->allocate(MemoryKind::tiles, bytes).value;
    std::memset(buffer.get(), 0xff, bytes);  // NaNs, so that a missing copy shows.
    sabotage_.peak_tile_bytes =
        std::max<Index>(sabotage_.peak_tile_bytes, sabotage_.tile_bytes += bytes);
    const auto release = [&held = sabotage_.tile_bytes, bytes,
                          free = buffer.get_deleter()](std::byte* memory) {
      free(memory);
      held -= bytes;
    };
    return {{}, Buffer(buffer.release(), release)};
  }

  Sabotage& sabotage_;
  Fate fate_;
  std::unique_ptr<Device> inner_ = make_host_device(run_on_cpu);
};

}  // namespace

DeviceSpec faulty_host_device(Sabotage& sabotage) {
  const auto open = [&sabotage] {
    ++sabotage.opened;
    return Fate(sabotage).attempt([&] {
      return OpenedDevice{{}, std::make_unique<FaultyDevice>(sabotage)};
    });
  };
  return {.label = "a faulty device", .open = open, .staging_threads = 2};
}

}  // namespace tileblas::test
