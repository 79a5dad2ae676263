#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <span>

#include "frontend/settings/live_settings.hpp"
#include "frontend/telemetry/report.hpp"
#include "frontend/telemetry/trace.hpp"

namespace tileblas {

/// The files that the settings ask for: the report and the trace. Safe from any thread.
class Telemetry {
 public:
  explicit Telemetry(const LiveSettings& settings) : settings_(settings) {}

  /// Null unless TILEBLAS_TRACE is set.
  std::shared_ptr<Trace> trace();

  /// For the thread that ends the process. It does not allocate.
  void save_report(std::span<const DeviceStats> devices);

 private:
  const LiveSettings& settings_;
  std::mutex mutex_;
  std::string trace_path_;
  std::shared_ptr<Trace> trace_;
};

/// Writes a call's line of TILEBLAS_LOG=calls.
void log_call(const Description& call, Route route, std::chrono::duration<double> time,
              std::optional<Predictions> predictions);

}  // namespace tileblas
