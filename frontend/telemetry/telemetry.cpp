#include "frontend/telemetry/telemetry.hpp"

#include <cmath>
#include <utility>

#include "frontend/telemetry/files.hpp"

namespace tileblas {

std::shared_ptr<Trace> Telemetry::trace() {
  const SettingsSnapshot now = settings_.get();
  const std::string& path = now->trace;
  const std::scoped_lock lock(mutex_);
  if (path != trace_path_) {
    trace_ = path.empty() ? nullptr : std::make_shared<Trace>(path);
    trace_path_ = path;
  }
  return trace_;
}

void Telemetry::count_for_run(ThreadState& thread, Precision precision, std::string_view routine,
                              const RunCounts::Call& call, CallTimes times) {
  // The program knows nothing of an inner call, so its time stays with the outer one, unless it was
  // spent on the devices.
  const bool is_on_devices = call.route == Route::offloaded || times.startup.count() > 0;
  if (!run_counts_ || (times.is_inner && !is_on_devices)) return;
  if (std::exchange(thread.caller_in, this) != this) {
    thread.caller = run_counts_->callers++;
    if (!has_counted_.test_and_set()) ++run_counts_->processes;
  }
  const std::chrono::nanoseconds own_time = times.elapsed - times.summarised;
  thread.time_summarised += own_time;
  run_counts_->add(precision, routine, thread.caller, call, own_time - times.startup,
                   times.startup);
}

void Telemetry::note_obstacle_to_keeping(std::string_view why) noexcept {
  log::info("not keeping an operand on the devices, since ", why, "; ", cure_for_keeping);
  if (run_counts_ && !run_counts_->has_obstacle_to_keeping.exchange(true))
    why.copy(run_counts_->obstacle_to_keeping.data(), run_counts_->obstacle_to_keeping.size() - 1);
}

void Telemetry::save_report(std::span<const DeviceStats> devices) {
  const SettingsSnapshot now = settings_.get();
  if (now->report.empty() || !report::has_calls()) return;
  static constinit report::Text json;
  report::write(devices, json);
  json += '\n';
  if (!write_file(with_process_id(now->report), json.view()))
    warn_of_unwritable("TILEBLAS_REPORT", now->report);
}

void log_call(const Description& call, Route route, std::chrono::duration<double> time,
              std::optional<Predictions> predictions) {
  const auto milliseconds = [](double seconds) { return std::round(seconds * 1e6) / 1e3; };
  const auto [m, n, k] = call.shape();
  log::Line line(letter(call.precision()), call.name(), ' ', call.flags(), " m=", m, " n=", n,
                 " k=", k, " route=", route == Route::offloaded ? "devices" : "cpu",
                 " reason=", name_of(route), " ms=", milliseconds(time.count()));
  if (predictions) {
    append(line, " expects_cpu_ms=", milliseconds(predictions->cpu),
           " expects_gpu_ms=", milliseconds(predictions->gpus));
  }
  log::write_line(line.view());
}

}  // namespace tileblas
