#include "frontend/process/lifecycle.hpp"

#include <pthread.h>

#include <cstdlib>

#include "frontend/cpu_library/loaded_objects.hpp"
#include "frontend/process/caller_state.hpp"
#include "frontend/process/process.hpp"

namespace tileblas {

void Lifecycle::watch_forks() {
  guard_loader_against_fork();
  pthread_atfork(nullptr, nullptr, [] {
    report::restart_in_forked_child();
    Process::replace_in_forked_child();
  });
}

void Lifecycle::stop_devices_at_exit() {
  std::atexit([] {
    Process& process = Process::get();
    process.lifecycle.exiting_thread_ = std::this_thread::get_id();
    process.offloader.shut_down();
  });
}

void Lifecycle::let_the_process_end() {
  if (!is_exiting() || exiting_thread_ == std::this_thread::get_id()) return;
  std::call_once(grace_, [] { std::this_thread::sleep_for(std::chrono::seconds(2)); });
}

void Lifecycle::at_unload() {
  Process* const process = Process::existing();
  if (process == nullptr) return;
  const CallerState preserved;
  process->lifecycle.exiting_thread_ = std::this_thread::get_id();
  process->lifecycle.has_unloaded_ = true;
  process->save_report();
}

}  // namespace tileblas
