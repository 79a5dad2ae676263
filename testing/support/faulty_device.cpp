#include "testing/support/faulty_device.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/devices/host/host_device.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas::test {
namespace {

/// Decides the fate of each operation on one device.
class Fate {
 public:
  explicit Fate(Sabotage& sabotage) : sabotage_(sabotage) {}

  /// Runs `operation`, unless it is to fail.
  template <class Operation>
  auto attempt(Operation operation) -> decltype(operation()) {
    const Index number = ++sabotage_.operations;
    const bool is_due =
        number == sabotage_.failing_operation || number == sabotage_.second_failing_operation;
    if (!is_due && !dead_) return operation();
    if (sabotage_.fault == Fault::fatal && !dead_.exchange(true)) ++sabotage_.lost;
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
  FaultyFence(Device& device, Fate& fate, std::unique_ptr<Fence> inner)
      : device_(device), fate_(fate), inner_(std::move(inner)) {}

  // Only the poll that sees the end counts, so that a sweep is the same length on every run.
  Result<bool> poll() override {
    const Result<bool> state = inner_->poll();
    if (!state.value && !fate_.is_dead()) return state;
    return {wait(), true};
  }

  Status wait() override {
    const Status ended = inner_->wait();
    return scribble_unless(fate_.attempt([&] { return ended; }));
  }

  /// Starts an operation that writes `targets`, unless it is to fail.
  template <class Start>
  Status start(std::vector<Matrix> targets, Start start_inner) {
    targets_ = std::move(targets);
    return scribble_unless(fate_.attempt([&] { return start_inner(*inner_); }));
  }

  Result<Interval> interval() override { return inner_->interval(); }

 private:
  Status scribble_unless(Status status) const {
    if (status.ok()) return status;
    device_.drain();  // Else an earlier step could still be writing the same accumulator.
    for (const Matrix& target : targets_) {
      for (Index j = 0; j < target.cols; ++j)
        std::memset(target.column(j), 0xff, target.column_bytes());
    }
    return status;
  }

  Device& device_;
  Fate& fate_;
  std::unique_ptr<Fence> inner_;
  std::vector<Matrix> targets_;
};

class FaultyDevice final : public Device {
 public:
  explicit FaultyDevice(Sabotage& sabotage) : sabotage_(sabotage), fate_(sabotage) {}

  std::string_view name() const override { return "faulty"; }

  Result<MemoryInfo> memory() override {
    return fate_.attempt([this] { return inner_->memory(); });
  }

  Result<Buffer> allocate(MemoryKind kind, Index bytes) override {
    return fate_.attempt([&] {
      return kind == MemoryKind::tiles ? allocate_tiles(bytes) : allocate_staging(bytes);
    });
  }

  Result<std::unique_ptr<Fence>> make_fence(Timing timing) override {
    return fate_.attempt([&]() -> Result<std::unique_ptr<Fence>> {
      return {{}, std::make_unique<FaultyFence>(*inner_, fate_, inner_->make_fence(timing).value)};
    });
  }

  Result<const char*> obstacle_to_watching(ConstMatrix /*memory*/) override {
    return fate_.attempt([] { return Result<const char*>{}; });
  }

  Result<bool> connect(Device& source) override {
    return fate_.attempt(
        [&] { return inner_->connect(*static_cast<FaultyDevice&>(source).inner_); });
  }

  Status copy(Link link, ConstMatrix from, Matrix to, Fence& done) override {
    if (link != Link::peer && !is_staging(link == Link::up ? from.data : to.data))
      ++sabotage_.unstaged_copies;
    if (link == Link::up && sabotage_.delayed_uploads-- > 0)
      std::this_thread::sleep_for(sabotage_.upload_delay);
    return static_cast<FaultyFence&>(done).start(
        {to}, [&](Fence& inner) { return inner_->copy(link, from, to, inner); });
  }

  Status launch(int lane, std::span<const Launch> launches, const Resources& resources,
                Fence& done) override {
    std::vector<Matrix> targets;
    for (const Launch& launch : launches) {
      targets.push_back(launch.c);
      const Operation operation = launch.kernel.operation;
      if (operation == Operation::pack) ++sabotage_.packs;
      if (operation == Operation::guard) ++sabotage_.full_guards;
      if (!is_of_lapack(operation)) continue;
      targets.insert(targets.end(), {as_column(launch.notes), launch.values, launch.right_vectors});
      if (lane != urgent_lane || (needs_solver(operation) && !is_prepared_))
        ++sabotage_.misplaced_panels;
    }
    return static_cast<FaultyFence&>(done).start(std::move(targets), [&](Fence& inner) {
      return inner_->launch(lane, launches, resources, inner);
    });
  }

  Result<const char*> prepare(Feature feature) override {
    return fate_.attempt([&] {
      is_prepared_ |= feature == Feature::solver;
      return inner_->prepare(feature);
    });
  }

  Result<std::optional<Index>> workspace_bytes(const Launch& launch) override {
    return fate_.attempt([&] { return inner_->workspace_bytes(launch); });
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

  Result<Buffer> allocate_staging(Index bytes) {
    Buffer buffer = inner_->allocate(MemoryKind::staging, bytes).value;
    const auto release = [this, free = buffer.get_deleter()](std::byte* memory) {
      const std::scoped_lock lock(mutex_);
      staging_ends_.erase(memory);
      free(memory);
    };
    const std::scoped_lock lock(mutex_);
    staging_ends_[buffer.get()] = buffer.get() + bytes;
    return {{}, Buffer(buffer.release(), release)};
  }

  bool is_staging(const std::byte* address) {
    const std::scoped_lock lock(mutex_);
    const auto next = staging_ends_.upper_bound(address);
    return next != staging_ends_.begin() && std::less()(address, std::prev(next)->second);
  }

  Sabotage& sabotage_;
  Fate fate_;
  bool is_prepared_ = false;
  std::mutex mutex_;
  std::map<const std::byte*, const std::byte*> staging_ends_;  ///< By where each buffer begins.
  std::unique_ptr<Device> inner_ = make_host_device();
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
