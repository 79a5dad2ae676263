#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/engine/config.hpp"
#include "runtime/engine/kept_parts.hpp"
#include "runtime/schedule/command.hpp"
#include "runtime/staging/stager.hpp"

namespace tileblas {

/// How a device's one allocation is divided: general slots, deep ones, then a workspace.
struct ArenaLayout {
  Slots slots;
  Index slot_bytes = 0;
  Index deep_slot_bytes = 0;
  Index workspace_bytes = 0;
  Index spare_bytes = 0;  ///< Not in it, but to be left free for a solver.

  Index offset_of(Slot slot) const {
    const Slot general = std::min(slot, slots.general);
    return general * slot_bytes + (slot - general) * deep_slot_bytes;
  }
  Index bytes() const { return offset_of(slots.total()) + workspace_bytes; }
};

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

  /// The fence of the operation at that place among those in flight on a queue. It is made if the
  /// queue has never been so long.
  Result<Fence*> fence(int queue, Index place);
  Fence& first_fence(int queue) { return *fences_[queue].front(); }
  /// Once the queue's first operation has ended.
  void advance(int queue) {
    std::rotate(fences_[queue].begin(), fences_[queue].begin() + 1, fences_[queue].end());
  }

  /// The tile memory that a call may use now, under `cap`. What is kept gives way to it.
  Index budget(MemoryCap cap);

  /// Provides that memory, with fewer slots if there is not enough.
  void reserve(ArenaLayout layout);
  Slots slots() const { return layout_.slots; }
  std::byte* address_of(Slot slot) const { return arena_.get() + layout_.offset_of(slot); }
  std::byte* workspace() const { return address_of(slots().total()); }
  Index arena_bytes() const { return arena_bytes_; }
  /// Of the arena and the kept parts.
  Index held_bytes() const { return arena_bytes_ + kept_.bytes(); }
  /// These two go by the latest budget.
  bool can_hold(Index bytes) const { return bytes <= budget_; }
  /// For more kept parts: frees the arena, and then older parts.
  void make_room(Index bytes);
  KeptParts& kept() { return kept_; }

  /// Provides result buffers that each hold a slot.
  void reserve_result_buffers(int count);
  std::byte* result_buffer(int index) const {
    return result_buffers_.get() + index * layout_.slot_bytes;
  }

  /// Gives why the device cannot emulate in that precision, or null if it can.
  const char* prepare_for_emulation(Precision precision);
  /// Where a lane's guards write, once the device is prepared.
  emulation::Verdict* verdict(int lane) const;

  /// Stops all work. Nothing touches the caller's memory or the slots afterwards.
  void quiesce();

  /// How fast the host was last seen to feed it, and how long that is to be believed.
  double upload_rate = 0;
  std::chrono::steady_clock::time_point upload_rate_expires;

 private:
  std::unique_ptr<Device> device_;
  std::array<std::vector<std::unique_ptr<Fence>>, polled_queues> fences_;
  Buffer arena_;
  Index arena_bytes_ = 0;
  ArenaLayout layout_;
  KeptParts kept_;
  Index budget_ = 0;
  Buffer verdicts_;
  std::array<std::optional<const char*>, precision_count> obstacles_to_emulation_;
  Buffer result_buffers_;
  Index result_buffer_bytes_ = 0;  ///< Of them all.
  Stager stager_;
};

}  // namespace tileblas
