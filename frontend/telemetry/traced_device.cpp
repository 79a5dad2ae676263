// Tracing is a decorator, so that it costs nothing when it is off.
#include <optional>
#include <utility>

#include "frontend/telemetry/trace.hpp"

namespace tileblas {
namespace {

class TracedFence final : public Fence {
 public:
  TracedFence(std::unique_ptr<Fence> timed, Trace& trace)
      : timed_(std::move(timed)), trace_(trace) {}

  /// The fence to give to the operation that `event` describes.
  static Fence& expect(Fence& fence, const Trace::Event& event) {
    auto& self = static_cast<TracedFence&>(fence);
    self.event_ = event;
    return *self.timed_;
  }

  Result<bool> poll() override {
    const Result<bool> done = timed_->poll();
    if (done.status.ok() && done.value) record();
    return done;
  }

  Status wait() override {
    const Status status = timed_->wait();
    if (status.ok()) record();
    return status;
  }

  Result<Interval> interval() override { return timed_->interval(); }

 private:
  /// A device that fails here will fail again where it matters.
  void record() {
    if (!event_) return;
    const auto [status, time] = interval();
    event_->time = time;
    if (status.ok()) trace_.record(*event_);
    event_.reset();
  }

  std::unique_ptr<Fence> timed_;
  Trace& trace_;
  std::optional<Trace::Event> event_;
};

class TracedDevice final : public Device {
 public:
  TracedDevice(std::unique_ptr<Device> device, std::shared_ptr<Trace> trace, int track)
      : device_(std::move(device)), trace_(std::move(trace)), track_(track) {}

  std::string_view name() const override { return device_->name(); }
  Result<MemoryInfo> memory() override { return device_->memory(); }
  Result<Buffer> allocate(MemoryKind kind, Index bytes) override {
    return device_->allocate(kind, bytes);
  }
  Result<const char*> obstacle_to_watching(ConstMatrix memory) override {
    return device_->obstacle_to_watching(memory);
  }
  void drain() override { device_->drain(); }

  Result<std::unique_ptr<Fence>> make_fence(Timing /*timing*/) override {
    auto [status, timed] = device_->make_fence(Timing::on);
    if (!status.ok()) return {status};
    return {{}, std::make_unique<TracedFence>(std::move(timed), *trace_)};
  }

  Result<bool> connect(Device& source) override {
    return device_->connect(*static_cast<TracedDevice&>(source).device_);
  }

  Status copy(Link link, ConstMatrix from, Matrix to, Fence& done) override {
    const Trace::Event event{
        .track = track_, .lane = compute_lanes + static_cast<int>(link), .bytes = to.value_bytes()};
    return device_->copy(link, from, to, TracedFence::expect(done, event));
  }

  Status launch(int lane, std::span<const Launch> launches, const Resources& resources,
                Fence& done) override {
    // A step is one bar, named after its last kernel.
    return device_->launch(
        lane, launches, resources,
        TracedFence::expect(done, Trace::Event::of(track_, lane, launches.back())));
  }

  Result<const char*> prepare(Feature feature) override { return device_->prepare(feature); }

  Result<std::optional<Index>> workspace_bytes(const Launch& launch) override {
    return device_->workspace_bytes(launch);
  }

 private:
  std::unique_ptr<Device> device_;
  std::shared_ptr<Trace> trace_;
  int track_;
};

}  // namespace

std::unique_ptr<Device> traced(std::unique_ptr<Device> device, std::shared_ptr<Trace> trace,
                               int track) {
  return std::make_unique<TracedDevice>(std::move(device), std::move(trace), track);
}

}  // namespace tileblas
