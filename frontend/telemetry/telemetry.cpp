#include "frontend/telemetry/telemetry.hpp"

#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <system_error>

#include "frontend/telemetry/files.hpp"

namespace tileblas {

std::shared_ptr<Trace> Telemetry::trace() {
  const std::string& path = settings_.get().trace;
  const std::scoped_lock lock(mutex_);
  if (path != trace_path_) {
    trace_ = path.empty() ? nullptr : std::make_shared<Trace>(path);
    trace_path_ = path;
  }
  return trace_;
}

void Telemetry::save_report(std::span<const DeviceStats> devices) {
  const Settings& now = settings_.get();
  if ((now.report.empty() && now.run_folder.empty()) || !report::has_calls()) return;
  const std::string json = report::to_json(devices);
  if (!now.report.empty() && !write_file(with_process_id(now.report), json)) {
    log::warn("cannot write TILEBLAS_REPORT=", now.report, ": ",
              std::generic_category().message(errno));
  }
  // The folder is gone if this process outlived the command, or runs on another node.
  if (!now.run_folder.empty()) write_file(concat(now.run_folder, '/', getpid(), ".json"), json);
}

void log_call(const Description& call, Route route, std::chrono::duration<double> time,
              const std::string& predictions) {
  const auto [m, n, k] = call.shape();
  log::write_line(concat(
      plain_name(call.routine().name, call.precision()), ' ', call.flags(), " m=", m, " n=", n,
      " k=", k, " route=", route == Route::offloaded ? "devices" : "cpu",
      " reason=", name_of(route), " ms=", std::round(time.count() * 1e6) / 1e3, predictions));
}

}  // namespace tileblas
