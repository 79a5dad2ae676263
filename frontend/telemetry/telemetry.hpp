#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <span>

#include "frontend/settings/live_settings.hpp"
#include "frontend/state/call_timer.hpp"
#include "frontend/telemetry/report.hpp"
#include "frontend/telemetry/run_counts.hpp"
#include "frontend/telemetry/trace.hpp"

namespace tileblas {

/// The files that the settings ask for: the report, the trace and the counts of a run. Safe from
/// any thread.
class Telemetry {
 public:
  explicit Telemetry(const LiveSettings& settings)
      : settings_(settings), run_counts_(RunCounts::map(settings.get()->run_folder)) {}

  /// Null unless TILEBLAS_TRACE is set.
  std::shared_ptr<Trace> trace();

  /// Counts a call for the summary of `tileblas run`, if there is to be one.
  void count_for_run(ThreadState& thread, Precision precision, std::string_view routine,
                     const RunCounts::Call& call, CallTimes times);
  bool counts_for_run() const { return run_counts_ != nullptr; }
  bool counts_tiny_calls() const { return run_counts_ && !run_counts_->skips_tiny_calls; }

  /// Tells the log and the summary why an operand that would gain from it is not kept.
  void note_obstacle_to_keeping(std::string_view why) noexcept;

  /// For the thread that ends the process. It does not allocate.
  void save_report(std::span<const DeviceStats> devices);

 private:
  const LiveSettings& settings_;
  RunCounts::Mapping run_counts_;
  std::atomic_flag has_counted_;
  std::mutex mutex_;
  std::string trace_path_;
  std::shared_ptr<Trace> trace_;
};

/// Writes a call's line of TILEBLAS_LOG=calls.
void log_call(const Description& call, Route route, std::chrono::duration<double> time,
              std::optional<Predictions> predictions);

}  // namespace tileblas
