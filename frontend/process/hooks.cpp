// What the loader, `fork` and `exit` call.
#include <pthread.h>

#include <cstdlib>

#include "frontend/cpu_library/search.hpp"
#include "frontend/process/process.hpp"
#include "frontend/state/caller_state.hpp"
#include "frontend/state/last_thread.hpp"

namespace tileblas {
namespace {

/// It cannot wait for the first call, since there will be none.
void log_wrong_link_order() noexcept try {
  const char* const ahead = secure_getenv("TILEBLAS_LOG") != nullptr ? blas_ahead_of_us() : nullptr;
  if (ahead == nullptr || parse_settings(environment_entries()).settings.log < log::Level::info)
    return;
  log::write_line(concat(
      ahead, " comes before tileblas, and takes the calls; link tileblas first, or preload it"));
} catch (const std::bad_alloc&) {
  return;
}

/// Asks to be told of forks. At the first call that would be too late for a fork already under way.
[[gnu::constructor]] void prepare_at_load() {
  log_wrong_link_order();
  last_thread::note_main_thread();
  pthread_atfork(nullptr, nullptr, [] {
    report::restart_in_forked_child();
    WriteTracker::close_descriptors();
    Process::abandon_in_forked_child();
    last_thread::note_main_thread();
  });
}

/// Runs after the program's exit handlers and static destructors.
[[gnu::destructor]] void report_at_unload() {
  Process* const process = Process::existing();
  if (process == nullptr) return;
  const CallerState preserved;
  process->lifecycle.note_unloading();
  process->save_report();
}

}  // namespace

void Process::stop_devices_at_exit() {
  std::atexit([] {
    Process* const process = existing();
    if (process == nullptr) return;
    const CallerState preserved;
    process->lifecycle.note_exit();
    process->offloader.shut_down();
  });
}

}  // namespace tileblas
