#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

#include "frontend/process/thread_state.hpp"
#include "runtime/engine/device_stats.hpp"

namespace tileblas {

template <template <class> class Cell>
struct BasicTotals {
  std::array<Cell<Index>, routes.size()> calls{};  ///< By route.
  Cell<double> flops = 0;
  Cell<Index> nanoseconds = 0;
};

/// Of one routine in one precision.
struct Totals : BasicTotals<std::type_identity_t> {
  template <class Other>
  void add(const Other& other, int sign = 1) {
    for (std::size_t route = 0; route < calls.size(); ++route)
      calls[route] += sign * other.calls[route];
    flops += sign * other.flops;
    nanoseconds += sign * other.nanoseconds;
  }

  Index all_calls() const;
  Index offloaded() const { return calls[static_cast<int>(Route::offloaded)]; }
  double seconds() const { return static_cast<double>(nanoseconds) / 1e9; }
};

/// Counts calls, from any thread and with no lock, and renders them as the JSON report.
class Report {
 public:
  void record(ThreadState& thread, const Call& call, Route route, Index nanoseconds) {
    if (thread.number == 0) thread.number = ++threads_;
    if (!has_calls_.load(std::memory_order_relaxed)) has_calls_ = true;

    const bool is_alone = thread.number < shards_.size();
    const auto add = [is_alone]<class T>(std::atomic<T>& cell, T amount) {
      if (!is_alone) return void(cell += amount);
      cell.store(cell.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
    };
    const int entry = static_cast<int>(call.kernel.routine) * precision_count +
                      static_cast<int>(call.c.precision);
    auto& totals = shards_[is_alone ? thread.number : 0][entry];
    add(totals.calls[static_cast<int>(route)], Index{1});
    if (has_flops(route)) add(totals.flops, call.flops());
    if (nanoseconds > 0) add(totals.nanoseconds, nanoseconds);
  }
  void reset();

  /// Whether there has been a call, even before a reset.
  bool has_calls() const { return has_calls_; }

  /// Of the routine with that plain name, or of all for an empty one. Nothing for an unknown name.
  std::optional<Totals> totals(std::string_view routine) const;

  std::string to_json(std::span<const DeviceStats> devices) const;

 private:
  static constexpr std::size_t entries = routine_names.size() * precision_count;
  using Shard = std::array<BasicTotals<std::atomic>, entries>;

  Totals ever(std::size_t entry) const;
  Totals since_reset(std::size_t entry) const;

  static inline constinit std::atomic<unsigned> threads_ = 0;

  /// A locked addition costs as much as all else in a small call. So the first threads each have a
  /// shard that they alone write, and only the rest share the first.
  std::array<Shard, 32> shards_;
  mutable std::mutex mutex_;
  std::array<Totals, entries> at_reset_;
  std::atomic<bool> has_calls_ = false;
};

/// `path` with each %p replaced by the process id.
std::string with_process_id(std::string path);

/// The descriptor of stdout or stderr, if `path` is where it goes, as /dev/stderr is. Opening such
/// a path anew would erase a redirected job's log.
std::optional<int> standard_stream_at(const std::string& path);

/// Replaces a file, or adds to a standard stream. False, with `errno` set, if it cannot.
bool write_file(const std::string& path, const std::string& text);

}  // namespace tileblas
