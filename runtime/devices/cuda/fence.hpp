#pragma once

#include <chrono>
#include <mutex>

#include "runtime/devices/cuda/context.hpp"

namespace tileblas::cuda {

/// Tells the host's time at which a GPU's event happened. The context must be current.
class EventClock {
 public:
  explicit EventClock(const Context& context) : context_(context) {}

  std::chrono::steady_clock::time_point time_of(const Event& event);

 private:
  const Context& context_;
  std::mutex mutex_;
  Stream stream_;
  Event anchor_;
  std::chrono::steady_clock::time_point anchor_time_;
};

class CudaFence final : public Fence {
 public:
  /// With a clock, the fence is timed. `context` must be current.
  CudaFence(const Context& context, EventClock* clock);

  Result<bool> poll() override;
  Status wait() override;
  Result<Interval> interval() override;

  /// Signals once the work that `queue_work` puts on the stream is done.
  template <class QueueWork>
  void enclose(const Stream& stream, std::mutex& stream_mutex, QueueWork queue_work) {
    // Another thread's work must not get between the two events.
    std::unique_lock lock(stream_mutex, std::defer_lock);
    if (start_) {
      lock.lock();
      check(cudaEventRecord(start_.get(), stream.get()), "cudaEventRecord");
    }
    queue_work();
    queued_ = Context::Clock::now();
    check(cudaEventRecord(end_.get(), stream.get()), "cudaEventRecord");
  }

 private:
  const Context& context_;
  EventClock* clock_;
  Event start_;
  Event end_;
  Context::Clock::time_point queued_;
};

}  // namespace tileblas::cuda
