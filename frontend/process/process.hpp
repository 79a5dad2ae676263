#pragma once

#include <atomic>

#include "frontend/copying/copier.hpp"
#include "frontend/routing/router.hpp"
#include "frontend/state/call_timer.hpp"

namespace tileblas {

struct Attempt {
  Route route = Route::failed;  ///< Unless it is `offloaded`, the CPU must make the call.
  Consulted consulted;
};

/// Holds the parts of the library that a process has once, and passes events between them. It is
/// made at the first call, not at load time, and never destroyed: exit handlers make calls too.
class Process {
 public:
  /// Null only if there is no memory for it.
  static Process* get() noexcept {
    Process* process = existing();
    return process != nullptr ? process : create();
  }

  /// Null before the first call.
  static Process* existing() { return instance_.load(std::memory_order_acquire); }

  /// Makes the next call create a new one. The parent's is abandoned: its threads are gone, and its
  /// locks may be held for ever.
  static void abandon_in_forked_child() noexcept;

  /// Warns, and changes nothing, if it returns false.
  bool set(std::string_view name, std::string_view value);

  /// Routes a call, and has the devices make it if that is its route.
  Attempt try_devices(const Description& call, const Binding& cpu,
                      const CallSite& site = {}) noexcept;

  /// Counts, logs and learns from a call that has been made, wherever it ran, or from a batch of
  /// `count` that are alike.
  void finish(ThreadState& thread, const Description& call, const Attempt& attempt, CallTimes times,
              Index count = 1) noexcept;

  /// Likewise for a large copy. It is counted only if it was shared.
  void finish_copy(ThreadState& thread, const PublicRoutine& routine, const StridedCopy& copy,
                   const Copier::Attempt& attempt) noexcept;

  void save_report() noexcept;

  LiveSettings settings;
  Lifecycle lifecycle;
  Telemetry telemetry{settings};
  Offloader offloader{settings, lifecycle, telemetry, stop_devices_at_exit};
  Copier copier{settings};
  Advisor advisor;
  Keeper keeper{{[this](std::string_view why) { telemetry.note_obstacle_to_keeping(why); },
                 [this](Version version) { offloader.engine().drop_soon(version); }}};
  Router router{settings, lifecycle, offloader, advisor, keeper};

 private:
  Process() = default;
  Process(const Process& parent) : settings(parent.settings), lifecycle(parent.lifecycle) {}

  [[gnu::noinline]] static Process* create() noexcept;
  static void stop_devices_at_exit();

  static inline constinit std::atomic<Process*> instance_ = nullptr;
  static inline constinit const Process* parent_ = nullptr;
};

}  // namespace tileblas
