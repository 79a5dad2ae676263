#include "frontend/routing/router.hpp"

#include <cfenv>

#include "frontend/loader/loader.hpp"
#include "frontend/machine/device_selection.hpp"
#include "frontend/state/caller_state.hpp"
#include "frontend/state/thread_state.hpp"

namespace tileblas {
namespace {

/// `fegetround` reads only the x87 unit's mode, and a program may have set only that of SSE.
bool rounds_to_nearest() {
  const volatile double one = 1;
  constexpr double trifle = 0x1p-60;
  return std::fegetround() == FE_TONEAREST && one + trifle == 1 && one - trifle == 1;
}

/// An unsupported call must end as it would without us, and its first inner call can decide how:
/// SYGV fails on a NaN in B only if the CPU's own POTRF does.
bool needs_the_cpus_answer(const Description& call, const CallSite& site) {
  const PublicRoutine& routine = call.routine();
  if (routine.api != Api::lapack) return false;
  if (site.follows_unsupported) return true;
  return !routine.demanding_caller.empty() && site.symbol != nullptr &&
         site.symbol->is_called_from(site.code, call.name(), routine.demanding_caller);
}

/// Threads that all make short calls would wait for the advisor's lock. So for this long, a thread
/// that is one of several leaves like calls on the CPU without asking.
constexpr std::chrono::milliseconds repeating_time{10};

bool may_be_repeated(const Consulted& consulted) {
  const std::optional<Advice>& advice = consulted.advice;
  return !consulted.keeping && advice && advice->callers > 1 &&
         (advice->objection == Route::small || advice->objection == Route::thin);
}

}  // namespace

Objection judge_arguments(const Description& call, OffloadRule rule) {
  if (!call.is_valid()) return Route::invalid;
  if (!call.has_work()) return Route::empty;
  if (rule.mode == OffloadRule::never) return Route::disabled;
  const bool has_least_size = rule.mode == OffloadRule::automatic && !rule.keeps_any_size;
  const Index size = has_least_size ? least_automatic_size : rule.size;
  if (is_smaller_than(call.shape(), size)) return Route::small;
  if (call.output_overlaps_input()) return Route::overlap;
  return std::nullopt;
}

Objection Router::decide(const Description& call, const Binding& cpu, const CallSite& site,
                         Consulted& consulted) noexcept {
  if (cpu.width == IntWidth::unknown) return Route::unknown_width;
  const OffloadRule rule = settings_.offload(call.routine().api);
  if (const Objection objection = judge_arguments(call, rule)) return objection;

  const auto [m, n, k] = call.shape();
  const RecentDecision::Call like{&call.routine(), call.precision(), m, n, k};
  RecentDecision& recent = ThreadState::get().recent_decision;
  const auto now = std::chrono::steady_clock::now();
  if (rule.mode == OffloadRule::automatic && recent.call == like && now < recent.expires)
    return recent.route;

  const CallerState preserved;
  try {
    if (const Objection objection = judge_circumstances(call, cpu, consulted)) {
      if (may_be_repeated(consulted)) recent = {like, *objection, now + repeating_time};
      return objection;
    }
    return needs_the_cpus_answer(call, site) ? Route::unsupported : Objection();
  } catch (const std::exception& error) {
    log::setback(log::on_the_cpu, "cannot start: ", error.what());
    return Route::failed;
  }
}

std::optional<Keeping> Router::consider_keeping(const Description& call, const Settings& settings,
                                                bool may_gain) {
  if (!advisor_.may_have_devices() || (settings.devices && settings.devices->empty()) ||
      lifecycle_.is_exiting())
    return std::nullopt;
  const OffloadRule rule = settings.offload;
  const bool is_timed = rule.mode == OffloadRule::automatic && may_gain;
  // A size for TILEBLAS_OFFLOAD promises the same bits, which a kept operand would change.
  std::optional<Keeping> keeping =
      keeper_.consider(call, {settings.keep, rule.size == 0, is_timed,
                              is_timed && !offloader_.is_warm() ? CostModel::startup_seconds : 0});
  if (keeping && keeping->awaits_watch) {
    const bool has_devices = !judge_process(settings) && !meet_devices()->empty();
    keeper_.begin_watch(
        *keeping, has_devices ? std::optional(offloader_.prepare_for_watching()) : std::nullopt);
  }
  return keeping;
}

Objection Router::judge_process(const Settings& settings) {
  if (settings.devices && settings.devices->empty()) return Route::no_device;
  if (lifecycle_.is_exiting()) {
    lifecycle_.let_the_process_end();
    return Route::exiting;
  }
  // Our threads need the loader's lock, unless it is they who hold it.
  if (is_called_by_loader() || (!offloader_.is_busy() && !wait_for_loader())) return Route::loading;
  if (!offloader_.is_warm() && !has_room_for_devices(settings)) return Route::no_memory;
  return std::nullopt;
}

std::shared_ptr<const DeviceList> Router::meet_devices() {
  std::shared_ptr<const DeviceList> devices = offloader_.devices();
  if (!advisor_.knows_devices()) advisor_.meet_devices(*devices);
  return devices;
}

Objection Router::judge_circumstances(const Description& call, const Binding& cpu,
                                      Consulted& consulted) {
  if (!rounds_to_nearest()) return Route::rounding;
  const SettingsSnapshot snapshot = settings_.get();
  const Settings& settings = *snapshot;
  std::optional<Advice>& advice = consulted.advice;
  const auto ask_advisor = [&] {
    advice = advisor_.advise(call, cpu.function, offloader_.is_warm());
    return advice->objection;
  };
  const auto may_gain = [&] { return wants_gpus(settings) && advisor_.may_have_gpus(); };
  consulted.keeping = consider_keeping(call, settings, may_gain());
  const bool is_routed = consulted.keeping && consulted.keeping->decides_route();
  if (settings.offload.mode == OffloadRule::automatic && !is_routed) {
    if (const Objection objection = may_gain() ? ask_advisor() : rule_of_thumb(call))
      return objection;
  }
  // Such a call cannot gain, and its bits would depend on how its matrix is spread.
  if (call.routine().is_below_level_3 && settings.offload.size > 0 && !is_routed)
    return Route::thin;
  if (advice && call.will_stop_early()) return Route::small;
  if (!call.is_supported()) return Route::unsupported;
  if (const Objection objection = judge_process(settings)) return objection;

  const bool was_guessed = advice && !advisor_.knows_devices();
  const std::shared_ptr<const DeviceList> devices = meet_devices();
  if (was_guessed && advisor_.may_have_gpus()) {
    advisor_.withdraw(*advice);  // That advice was for an assumed GPU.
    if (const Objection objection = ask_advisor()) return objection;
  }
  if (devices->empty()) return Route::no_device;
  return std::nullopt;
}

}  // namespace tileblas
