#include "runtime/devices/cuda/fence.hpp"

namespace tileblas::cuda {
namespace {

using Clock = std::chrono::steady_clock;

Event make_event(const Context& context, bool is_timed) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, is_timed ? cudaEventDefault : cudaEventDisableTiming),
        "cudaEventCreate");
  return Event(event, {&context});
}

std::chrono::nanoseconds between(const Event& first, const Event& second) {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, first.get(), second.get()), "cudaEventElapsedTime");
  return std::chrono::round<std::chrono::nanoseconds>(
      std::chrono::duration<double, std::milli>(milliseconds));
}

}  // namespace

// CUDA gives the time between two events as a float, which loses its microseconds after some
// seconds. So the reference event is renewed often, and dated from the last by the device's clock.
Clock::time_point EventClock::time_of(const Event& event) {
  const std::scoped_lock lock(mutex_);
  if (!anchor_ || Clock::now() - anchor_time_ > std::chrono::seconds(2)) {
    if (!stream_) stream_ = make_stream(context_);
    Event next = make_event(context_, /*is_timed=*/true);
    check(cudaEventRecord(next.get(), stream_.get()), "cudaEventRecord");
    context_.wait("cudaEventQuery", [&] { return cudaEventQuery(next.get()); });
    anchor_time_ = anchor_ ? anchor_time_ + between(anchor_, next) : Clock::now();
    anchor_ = std::move(next);
  }
  return anchor_time_ + between(anchor_, event);
}

CudaFence::CudaFence(const Context& context, EventClock* clock)
    : context_(context), clock_(clock), end_(make_event(context, clock != nullptr)) {
  if (clock != nullptr) start_ = make_event(context, /*is_timed=*/true);
}

Result<bool> CudaFence::poll() {
  return context_.run([this] {
    const cudaError_t state = cudaEventQuery(end_.get());
    state == cudaErrorNotReady ? context_.check_deadline(queued_) : check(state, "cudaEventQuery");
    return state == cudaSuccess;
  });
}

Status CudaFence::wait() {
  return context_.run(
      [this] { context_.wait("cudaEventQuery", [this] { return cudaEventQuery(end_.get()); }); });
}

Result<Interval> CudaFence::interval() {
  return context_.run([this] { return Interval{clock_->time_of(start_), between(start_, end_)}; });
}

}  // namespace tileblas::cuda
