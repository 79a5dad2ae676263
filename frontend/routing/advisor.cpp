#include "frontend/routing/advisor.hpp"

#include "frontend/cpu_library/thread_limit.hpp"
#include "frontend/machine/process_cores.hpp"
#include "frontend/state/thread_state.hpp"

namespace tileblas {
namespace {

Rates assumed_gpu(int cores) {
  return Rates::of_gpus(1, CardRates{}.flops, CardRates{}.flops, cores);
}

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Circumstances circumstances_of(const void* cpu_function) {
  const std::optional<int> limit = thread_limit_beside(cpu_function);
  return {&ThreadState::get(), seconds_now(), limit.value_or(Circumstances{}.library_threads)};
}

}  // namespace

CostModel& Advisor::model() {
  if (!model_) {
    cores_ = usable_cores();
    model_.emplace(cores_, assumed_gpu(cores_));
  }
  return *model_;
}

Advice Advisor::advise(const Description& call, const void* cpu_function, bool gpus_are_open) {
  const Circumstances when = circumstances_of(cpu_function);
  const std::scoped_lock lock(mutex_);
  Advice advice = model().foresee(call, when);
  model().choose(advice, gpus_are_open);
  return advice;
}

Advice Advisor::foresee(const Description& call, const void* cpu_function) {
  const Circumstances when = circumstances_of(cpu_function);
  const std::scoped_lock lock(mutex_);
  return model().foresee(call, when);
}

void Advisor::withdraw(Advice& advice) noexcept {
  const std::scoped_lock lock(mutex_);
  model_->withdraw(advice);
}

void Advisor::leave_queue(Advice& advice, std::chrono::duration<double> starting) noexcept {
  if (!advice.queued_for) return;
  const std::scoped_lock lock(mutex_);
  model_->leave_queue(advice, seconds_now(), starting.count());
}

void Advisor::learn(const Advice& advice, Route route, std::optional<double> seconds) noexcept {
  const double now = seconds_now();
  const std::scoped_lock lock(mutex_);
  try {
    model_->learn(advice, route, now, seconds);
  } catch (const std::exception&) {
    return;  // One timing is lost.
  }
}

void Advisor::meet_devices(std::span<const DeviceSpec> specs) {
  int gpus = 0;
  int threads = 0;
  std::array<double, 2> peak{};
  std::array<double, 2> native{};
  for (const DeviceSpec& spec : specs) {
    if (spec.is_host) continue;
    if (gpus++ == 0) native = spec.card.flops;
    threads += spec.staging_threads;
    for (const int width : {0, 1}) peak[width] += spec.peak_flops[width];
  }
  const std::scoped_lock lock(mutex_);
  if (gpus > 0) model().change_gpus(Rates::of_gpus(gpus, peak, native, threads));
  devices_ = gpus > 0 ? Devices::gpus : specs.empty() ? Devices::none : Devices::hosts;
}

void Advisor::forget_devices() noexcept {
  const std::scoped_lock lock(mutex_);
  if (model_) model_->change_gpus(assumed_gpu(cores_));
  devices_ = Devices::unknown;
}

}  // namespace tileblas
