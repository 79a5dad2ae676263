#pragma once

#include <array>
#include <memory>
#include <vector>

#include "runtime/engine/config.hpp"
#include "runtime/schedule/command.hpp"
#include "runtime/staging/stager.hpp"

namespace tileblas {

/// An open device, with everything that is kept for it from call to call. Failures are thrown as
/// `DeviceError`.
class ActiveDevice {
 public:
  explicit ActiveDevice(const DeviceSpec& spec);
  ActiveDevice(const ActiveDevice&) = delete;
  ActiveDevice& operator=(const ActiveDevice&) = delete;
  ~ActiveDevice() { quiesce(); }

  Device& device() { return *device_; }
  Stager& stager() { return stager_; }

  /// The queues that a round polls: the compute lanes, and then these two.
  static constexpr int peer_queue = compute_lanes;
  static constexpr int result_queue = compute_lanes + 1;
  static constexpr int polled_queues = compute_lanes + 2;

  /// The fence for the `number`th operation on a queue. A queue's fences are used in rotation.
  Fence& fence(int queue, Index number) {
    return *fences_[queue][number % std::ssize(fences_[queue])];
  }

  /// The tile memory that a call may use now, under `cap`.
  Index budget(MemoryCap cap);

  /// Provides `slots` slots, or as many as there is memory for.
  void reserve(int slots, Index slot_bytes);
  int slots() const { return slots_; }
  std::byte* address_of(Slot slot) const { return arena_.get() + slot * slot_bytes_; }
  Index arena_bytes() const { return arena_bytes_; }

  /// Provides result buffers that each hold a slot.
  void reserve_result_buffers(int count);
  std::byte* result_buffer(int index) const { return result_buffers_.get() + index * slot_bytes_; }

  /// Stops all work. Nothing touches the caller's memory or the slots afterwards.
  void quiesce();

 private:
  std::unique_ptr<Device> device_;
  std::array<std::vector<std::unique_ptr<Fence>>, polled_queues> fences_;
  Buffer arena_;
  Index arena_bytes_ = 0;
  Index slot_bytes_ = 0;
  int slots_ = 0;
  Buffer result_buffers_;
  Index result_buffer_bytes_ = 0;  ///< Of them all.
  Stager stager_;
};

}  // namespace tileblas
