#include "frontend/process/process.hpp"

#include <pthread.h>

#include <tuple>

#include "frontend/process/caller_state.hpp"

namespace tileblas {

Process& Process::create() noexcept {
  const CallerState preserved;
  // Unlike a static's guard, pthread_once survives a fork in the middle of it.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    Lifecycle::watch_forks();
    instance_ = new Process;
  });
  return *instance_;
}

void Process::replace_in_forked_child() {
  if (const Process* parent = instance_) instance_ = new Process(*parent);
}

bool Process::set(std::string_view name, std::string_view value) {
  return settings.set(name, value, [this](const Settings& old, const Settings& now) noexcept {
    const auto selection = [](const Settings& s) {
      return std::tie(s.devices, s.divides_gpus, s.threads, s.math, s.trace);
    };
    if (selection(now) != selection(old)) {
      offloader.forget_devices();
      advisor.forget_devices();
    } else if (now.memory != old.memory) {
      offloader.engine().release_soon();  // The devices may hold more than the new cap.
    }
  });
}

Route Process::offload(const Description& call) noexcept {
  const CallerState preserved;
  try {
    const auto [route, typical_time] = offloader.run(call);
    if (typical_time) advisor.observe(call, route, *typical_time);
    return route;
  } catch (const std::exception& error) {
    log::setback(concat("cannot start: ", error.what()), "computing on the CPU");
    return Route::failed;
  }
}

void Process::finish(ThreadState& thread, const Description& call, Route route,
                     std::chrono::nanoseconds elapsed) noexcept {
  report::count(thread, call.routine(), call.precision(),
                {route, has_flops(route) ? call.flops() : 0, elapsed.count()});
  const bool is_modelled = has_flops(route) && !is_smaller_than(call.shape(), least_automatic_size);
  const bool is_logged = log::enabled(log::Level::calls);
  if (!is_modelled && !is_logged && !lifecycle.is_past_unloading()) return;

  const CallerState preserved;
  // A call that the devices turned away has spent time on them too.
  if (is_modelled && is_by_choice(route)) advisor.observe(call, route, elapsed);
  if (is_logged) log_call(call, route, elapsed, is_modelled ? advisor.explain(call) : "");
  if (lifecycle.is_past_unloading()) save_report();
}

}  // namespace tileblas
