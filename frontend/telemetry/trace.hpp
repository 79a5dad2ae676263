#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "frontend/description.hpp"
#include "frontend/telemetry/files.hpp"
#include "runtime/device.hpp"

namespace tileblas {

/// A timeline in Chrome's trace format. After each call the file is whole, so it survives a crash.
/// It is open only while it is written, since the program may close any descriptor and reuse its
/// number. Safe from any thread.
class Trace {
 public:
  /// One bar of the timeline.
  struct Event {
    int track = 0;  ///< 0 for the calls themselves, and then the devices.
    int lane = 0;
    Interval time;
    Index bytes = 0;  ///< Of a copy. Anything else is described by the rest.
    std::string_view name;
    Precision precision = Precision::d;
    Shape shape;

    static Event of(int track, int lane, const Launch& launch);
  };

  /// Warns if the file cannot be written. If another process has it, ours adds .PID to the name.
  explicit Trace(const std::string& path);

  /// Returns the new track's number. A device has a lane for each compute lane and each link.
  int add_device(const std::string& label);

  void record(const Event& event) noexcept;
  void record_call(const Description& call, Interval time) noexcept;

 private:
  int claim_call_lane(Interval time);
  void write_pending() noexcept;
  void write(const std::string& events);

  Path path_;
  Buffer lock_;
  std::mutex mutex_;
  Index length_ = 0;  ///< Of the file, without its closing brackets.
  std::vector<Event> pending_;
  /// When the last call on each lane of the calls' track ended.
  std::array<std::chrono::steady_clock::time_point, 1024> call_lane_ends_{};
  int devices_ = 0;
  bool has_failed_ = false;
};

/// `device`, with every copy and kernel recorded on a track as it finishes.
std::unique_ptr<Device> traced(std::unique_ptr<Device> device, std::shared_ptr<Trace> trace,
                               int track);

}  // namespace tileblas
