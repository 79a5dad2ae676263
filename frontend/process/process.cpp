#include "frontend/process/process.hpp"

#include <memory>
#include <tuple>

#include "frontend/cpu_library/cpu_kernel.hpp"
#include "frontend/state/caller_state.hpp"

namespace tileblas {

// Threads that race here each make one, since waiting for another's could outlast a fork.
Process* Process::create() noexcept {
  const CallerState preserved;
  try {
    std::unique_ptr<Process> made(parent_ != nullptr ? new Process(*parent_) : new Process);
    if (made->telemetry.counts_tiny_calls()) made->settings.time_tiny_calls();
    Process* first = nullptr;
    if (!instance_.compare_exchange_strong(first, made.get())) return first;
    return made.release();
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

LiveSettings* settings_of_this_process() noexcept {
  Process* const process = Process::get();
  return process != nullptr ? &process->settings : nullptr;
}

void Process::abandon_in_forked_child() noexcept {
  if (const Process* parent = instance_.exchange(nullptr)) parent_ = parent;
}

void Process::save_report() noexcept {
  offloader.engine().with_stats([this](auto devices) { telemetry.save_report(devices); });
}

bool Process::set(std::string_view name, std::string_view value) {
  return settings.set(name, value, [this](const Settings& old, const Settings& now) noexcept {
    const auto selection = [](const Settings& s) {
      return std::tie(s.devices, s.divides_gpus, s.threads, s.math, s.timeout, s.trace);
    };
    if (now.keep != old.keep) keeper.forget_all();
    if (selection(now) != selection(old)) {
      offloader.forget_devices();
      advisor.forget_devices();
    } else if (now.memory != old.memory) {
      offloader.engine().release_soon();  // The devices may hold more than the new cap.
    }
  });
}

Attempt Process::try_devices(const Description& call, const Binding& cpu,
                             const CallSite& site) noexcept {
  Consulted consulted;
  std::optional<Advice>& advice = consulted.advice;
  const Objection objection = router.decide(call, cpu, site, consulted);
  const bool is_queued = advice && advice->queued_for;
  const bool shows_predictions =
      objection ? log::enabled(log::Level::calls) && has_flops(*objection) &&
                      !is_smaller_than(call.shape(), least_automatic_size)
                : log::enabled(log::Level::calls) || telemetry.counts_for_run();
  if (objection && !is_queued && !shows_predictions) return {*objection, consulted};

  const CallerState preserved;
  const std::chrono::nanoseconds& startup_time = ThreadState::get().startup_time;
  const std::chrono::nanoseconds startup_before = startup_time;
  Route route = objection.value_or(Route::failed);
  try {
    if (!advice && shows_predictions) advice = advisor.foresee(call, cpu.function);
    if (!objection)
      route = offloader.run(call, cpu_kernel_beside(cpu.function),
                            consulted.keeping ? &*consulted.keeping : nullptr,
                            is_queued && advice->wants_card_alone);
  } catch (const std::exception& error) {
    log::setback(log::on_the_cpu, "cannot start: ", error.what());
  }
  if (is_queued)
    objection ? advisor.withdraw(*advice)
              : advisor.leave_queue(*advice, startup_time - startup_before);
  return {route, consulted};
}

void Process::finish(ThreadState& thread, const Description& call, const Attempt& attempt,
                     CallTimes times, Index count) noexcept {
  const Route route = attempt.route;
  const auto& [advice, keeping] = attempt.consulted;
  const bool did_its_work = has_flops(route) && !call.has_failed();
  const double flops = did_its_work ? static_cast<double>(count) * call.flops() : 0;
  const std::chrono::nanoseconds own_time = times.elapsed - times.counted;
  thread.time_counted += own_time;
  thread.startup_time -= times.startup;
  report::count(thread, call.routine(), call.precision(), {route, flops, own_time.count(), count});
  RunCounts::Call for_run{route, count, flops};

  const bool is_logged = log::enabled(log::Level::calls);
  if (advice || keeping || is_logged || lifecycle.is_past_unloading()) {
    const CallerState preserved;
    using Seconds = std::chrono::duration<double>;
    const Seconds each = Seconds(times.elapsed - times.startup) / count;
    if (keeping) keeper.learn(*keeping, route == Route::offloaded, each.count());
    if (advice) {
      const auto seconds = did_its_work ? std::optional(each.count()) : std::nullopt;
      advisor.learn(*advice, route, seconds);
      for_run.saved = std::chrono::round<std::chrono::nanoseconds>(
          Seconds(advice->seconds_saved(route, seconds, Seconds(times.startup).count())));
    }
    if (is_logged)
      log_call(call, route, times.elapsed, advice ? std::optional(advice->expected) : std::nullopt);
    if (lifecycle.is_past_unloading()) save_report();
  }
  telemetry.count_for_run(thread, call.precision(), call.name(), for_run, times);
}

void Process::finish_copy(ThreadState& thread, const PublicRoutine& routine,
                          const StridedCopy& copy, const Copier::Attempt& attempt) noexcept {
  const std::chrono::nanoseconds saved = copier.learn(copy, attempt);
  if (!attempt.is_made) return;
  const std::chrono::nanoseconds time = Copier::Clock::now() - attempt.start;
  report::count(thread, routine, copy.precision, {Route::shared, 0, time.count()});
  telemetry.count_for_run(thread, copy.precision, routine.name, {Route::shared, 1, 0, saved},
                          {.elapsed = time});
}

}  // namespace tileblas
