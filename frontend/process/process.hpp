#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "frontend/routing/advisor.hpp"
#include "frontend/settings/live_settings.hpp"
#include "frontend/telemetry/report.hpp"
#include "frontend/telemetry/trace.hpp"
#include "runtime/engine/engine.hpp"

namespace tileblas {

/// All of the library's state in one process. It is made at the first BLAS call, not at load time,
/// and never destroyed: calls do come from exit handlers and destructors.
class Process {
 public:
  static Process& get() noexcept {
    Process* process = instance_.load(std::memory_order_acquire);
    return process != nullptr ? *process : create();
  }

  /// Null before the first BLAS call.
  static Process* existing() { return instance_; }

  const Settings& settings() const { return settings_.get(); }
  /// Warns, and changes nothing, if it returns false.
  bool set(std::string_view name, std::string_view value);
  /// TILEBLAS_CPU_BLAS, which cannot change from now on.
  const std::string& settle_cpu_blas();

  /// Returns `Route::offloaded` if the call is done, and else why the CPU must make it.
  Route offload(const Call& call) noexcept;

  void record(ThreadState& thread, const Call& call, Route route,
              std::chrono::nanoseconds elapsed) noexcept;

  Report& report() { return report_; }
  std::string report_json() const;
  void reset_stats();

  void release();

  /// Writes the report, and again after every later call on this thread.
  void unload() noexcept;

 private:
  Process() = default;
  /// For a forked child.
  Process(const Process& parent)
      : settings_(parent.settings_),
        has_cpu_blas_(parent.has_cpu_blas_.load()),
        may_use_cuda_(parent.may_use_cuda_ && !parent.cuda_started_) {}

  static Process& create() noexcept;
  static void replace_in_forked_child();

  static void stop_devices_at_exit();

  Route advise(const Call& call);
  Route run_on_devices(const Call& call);

  Engine& start_engine();
  void let_the_process_end();
  std::vector<DeviceSpec> find_devices();
  std::shared_ptr<Trace> trace();
  void save_report();

  static inline constinit std::atomic<Process*> instance_ = nullptr;

  LiveSettings settings_;
  std::atomic<bool> has_cpu_blas_ = false;
  bool may_use_cuda_ = true;
  std::atomic<bool> cuda_started_ = false;
  std::atomic<std::thread::id> exiting_thread_;
  std::once_flag grace_;
  std::atomic<bool> has_unloaded_ = false;
  Report report_;
  Advisor advisor_;
  std::atomic<int> offloads_in_flight_ = 0;

  std::mutex mutex_;  ///< Guards the setting up of the engine, and the writing of the report.
  std::atomic<Engine*> engine_ = nullptr;
  std::mutex trace_mutex_;
  std::string trace_path_;
  std::shared_ptr<Trace> trace_;
};

}  // namespace tileblas
