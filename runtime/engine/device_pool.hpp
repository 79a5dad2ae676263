#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "runtime/device_error.hpp"
#include "runtime/engine/active_device.hpp"
#include "runtime/engine/device_stats.hpp"

namespace tileblas {

/// The selected devices over the life of the process: which are open, which are lost for good, and
/// which links between them can be trusted. Only the statistics are safe from other threads.
class DevicePool {
 public:
  using Id = int;

  /// Replaces the selection. A device that was in an earlier one keeps its statistics and failures.
  void select(const std::vector<DeviceSpec>& specs);

  const DeviceSpec& spec(Id id) const { return entries_[id].spec; }

  /// The devices worth trying now: the GPUs, then the hosts.
  std::vector<Id> candidates() const;

  /// The rates by which the arithmetic of all the devices is chosen: those of the selected card
  /// with the slowest INT8, whether or not it works just now.
  CardRates common_card() const;

  /// Opens those that are closed, all at once. Returns the ones that are then open, having dealt
  /// with the others as `fail` does.
  std::vector<Id> open(std::span<const Id> ids);
  bool is_open(Id id) const { return entries_[id].active != nullptr; }
  /// The device must be open.
  ActiveDevice& active(Id id) { return *entries_[id].active; }
  void for_each_open(auto visit) {
    for (Entry& entry : entries_) {
      if (entry.active) visit(*entry.active);
    }
  }
  void close_all();

  /// Closes the device, for good after a fatal fault, and says why.
  void fail(Id id, const DeviceError& error);

  /// Whether `to` may copy from `from`. Both must have slots reserved and nothing in flight.
  bool has_link(Id from, Id to);

  /// After a copy from `from` to `to` failed with both devices in good health.
  void break_link(Id from, Id to, const std::string& problem);

  void record(Id id, const DeviceStats& round);
  /// Lends the statistics to `use`, without copying them.
  auto with_stats(auto use) const {
    const std::scoped_lock lock(stats_mutex_);
    return use(std::span<const DeviceStats>(stats_));
  }
  void reset_stats();

 private:
  struct Entry {
    DeviceSpec spec;
    std::unique_ptr<ActiveDevice> active;
    bool is_selected = true;
    int failures_in_a_row = 0;
    std::chrono::steady_clock::time_point unusable_until;
  };

  void close(Id id);
  void announce(Id id);
  bool verify_link(Id from, Id to);

  std::vector<Entry> entries_;
  std::map<std::pair<Id, Id>, bool> links_;

  mutable std::mutex stats_mutex_;
  std::vector<DeviceStats> stats_;
};

}  // namespace tileblas
