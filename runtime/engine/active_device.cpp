#include "runtime/engine/active_device.hpp"

#include <algorithm>

#include "runtime/device_error.hpp"
#include "runtime/engine/emulation_trial.hpp"
#include "runtime/support/address_space.hpp"

namespace tileblas {

ActiveDevice::ActiveDevice(const DeviceSpec& spec)
    : device_(check(spec.open())), stager_(*device_, spec.staging_threads) {
  for (int queue = 0; queue < polled_queues; ++queue) check(fence(queue, 0));
}

Result<Fence*> ActiveDevice::fence(int queue, Index place) {
  std::vector<std::unique_ptr<Fence>>& fences = fences_[queue];
  if (place == std::ssize(fences)) {
    auto [status, made] = device_->make_fence(Timing::off);
    if (!status.ok()) return {status};
    fences.push_back(std::move(made));
  }
  return {{}, fences[place].get()};
}

Index ActiveDevice::budget(MemoryCap cap) {
  const MemoryInfo memory = check(device_->memory());
  // Device memory takes the process's address space too, of which the program needs its share.
  const Index available =
      std::min(memory.free, address_space_left().value_or(2 * memory.free) / 2) + held_bytes();
  // cuBLAS loads its kernels into device memory as it first needs them.
  const Index headroom = std::min(available / 4, Index{512} << 20);
  const auto share = static_cast<Index>(cap.share * static_cast<double>(memory.total));
  return budget_ = std::min({cap.bytes, share, available - headroom});
}

void ActiveDevice::make_room(Index bytes) {
  if (held_bytes() + bytes <= budget_) return;
  arena_.reset();
  arena_bytes_ = 0;
  kept_.shrink_to(budget_ - bytes);
}

void ActiveDevice::reserve(ArenaLayout layout) {
  kept_.shrink_to(budget_ - layout.bytes() - layout.spare_bytes);
  while (layout.bytes() > arena_bytes_) {
    arena_.reset();  // First, so that the old and the new together never pass the cap.
    arena_bytes_ = 0;
    auto [status, buffer] = device_->allocate(MemoryKind::tiles, layout.bytes());
    Slots& slots = layout.slots;
    if (status.ok()) {
      arena_ = std::move(buffer);
      arena_bytes_ = layout.bytes();
    } else if (status.fault == Fault::out_of_memory && kept_.bytes() > 0) {
      kept_.shrink_to(0);
    } else if (status.fault == Fault::out_of_memory &&
               (slots.general > min_slots || slots.deep > inputs_per_step)) {
      // Another process was quicker.
      slots = {std::max(slots.general / 2, min_slots),
               std::max(slots.deep / 2, std::min(slots.deep, inputs_per_step))};
    } else {
      throw DeviceError(status);
    }
  }
  layout_ = layout;
}

void ActiveDevice::reserve_result_buffers(int count) {
  const Index bytes = count * layout_.slot_bytes;
  if (bytes <= result_buffer_bytes_) return;
  result_buffers_.reset();
  result_buffer_bytes_ = 0;
  result_buffers_ = check(device_->allocate(MemoryKind::staging, bytes));
  result_buffer_bytes_ = bytes;
}

const char* ActiveDevice::prepare_for_emulation(Precision precision) {
  std::optional<const char*>& known = obstacles_to_emulation_[static_cast<int>(precision)];
  if (known) return *known;
  if (!verdicts_) {
    verdicts_ =
        check(device_->allocate(MemoryKind::staging, compute_lanes * sizeof(emulation::Verdict)));
  }
  const char* obstacle = check(device_->prepare(Feature::emulation));
  if (obstacle == nullptr && !emulates_correctly(*device_, precision))
    obstacle = "a trial product differs from the CPU's, which is a bug; set TILEBLAS_MATH=native";
  return known.emplace(obstacle);
}

emulation::Verdict* ActiveDevice::verdict(int lane) const {
  return reinterpret_cast<emulation::Verdict*>(verdicts_.get()) + lane;
}

void ActiveDevice::quiesce() {
  stager_.cancel();
  device_->drain();
}

}  // namespace tileblas
