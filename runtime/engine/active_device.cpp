#include "runtime/engine/active_device.hpp"

#include <algorithm>

#include "runtime/device_error.hpp"
#include "runtime/support/address_space.hpp"

namespace tileblas {

ActiveDevice::ActiveDevice(const DeviceSpec& spec)
    : device_(check(spec.open())), stager_(*device_, spec.staging_threads) {
  for (int queue = 0; queue < polled_queues; ++queue) {
    // A tile's notes are a copy of their own.
    fences_[queue].resize(queue == peer_queue     ? 2 * max_fetches_in_flight
                          : queue == result_queue ? 2 * max_result_buffers
                                                  : max_lane_depth);
    for (auto& fence : fences_[queue]) fence = check(device_->make_fence(Timing::off));
  }
}

Index ActiveDevice::budget(MemoryCap cap) {
  const MemoryInfo memory = check(device_->memory());
  // Device memory takes the process's address space too, of which the program needs its share.
  const Index available =
      std::min(memory.free, address_space_left().value_or(2 * memory.free) / 2) + arena_bytes_;
  // cuBLAS loads its kernels into device memory as it first needs them.
  const Index headroom = std::min(available / 4, Index{512} << 20);
  const auto share = static_cast<Index>(cap.share * static_cast<double>(memory.total));
  return std::min({cap.bytes, share, available - headroom});
}

void ActiveDevice::reserve(int slots, Index slot_bytes) {
  while (slots * slot_bytes > arena_bytes_) {
    arena_.reset();  // First, so that the old and the new together never pass the cap.
    arena_bytes_ = 0;
    auto [status, buffer] = device_->allocate(MemoryKind::tiles, slots * slot_bytes);
    if (status.ok()) {
      arena_ = std::move(buffer);
      arena_bytes_ = slots * slot_bytes;
    } else if (status.fault == Fault::out_of_memory && slots > min_slots) {
      slots = std::max(slots / 2, min_slots);  // Another process was quicker.
    } else {
      throw DeviceError(status);
    }
  }
  slots_ = slots;
  slot_bytes_ = slot_bytes;
}

void ActiveDevice::reserve_result_buffers(int count) {
  if (count * slot_bytes_ <= result_buffer_bytes_) return;
  result_buffers_.reset();
  result_buffer_bytes_ = 0;
  result_buffers_ = check(device_->allocate(MemoryKind::staging, count * slot_bytes_));
  result_buffer_bytes_ = count * slot_bytes_;
}

void ActiveDevice::quiesce() {
  stager_.cancel();
  device_->drain();
}

}  // namespace tileblas
