#include "frontend/routing/cost_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/engine/config.hpp"

namespace tileblas {
namespace {

/// An offload also leaves the CPU's caches cold and its threads asleep, which no timing shows.
constexpr double least_gain = 1.15;

/// For about this long after a call, OpenBLAS's threads spin on the cores that do the staging.
constexpr double spinning_seconds = 0.1;

/// A kind's first offload may have to load its kernels, and to allocate memory.
constexpr double first_offload_seconds = 0.02;

/// Predictions that are within this factor of each other may be in the wrong order.
constexpr double reach = 3;

/// It takes two timings to move the median of three.
constexpr double timings_of_a_trial = 2;

double cost_on_gpus(const Advice& advice, double seconds) {
  return seconds * (1 + advice.cost_to_others);
}

/// Where other threads keep the cores busy, the staging threads wait for their turns.
Guess when_contested(Guess guess) {
  constexpr double mean_wait = 1e-3;
  constexpr double slowdown = 4;
  const double while_spinning = std::min(slowdown * guess.copying, spinning_seconds);
  return {guess.latency + mean_wait, guess.copying + while_spinning * (1 - 1 / slowdown),
          guess.computing};
}

Route what_holds_back(const Guess& gpus) {
  if (gpus.latency >= std::max(gpus.copying, gpus.computing)) return Route::small;
  return gpus.copying >= gpus.computing ? Route::thin : Route::slow_device;
}

}  // namespace

bool is_smaller_than(Shape shape, Index size) {
  const auto saturated_product = [](Index a, Index b, Index c) {
    Index product = 0;
    const bool overflows =
        __builtin_mul_overflow(a, b, &product) || __builtin_mul_overflow(product, c, &product);
    return overflows ? std::numeric_limits<Index>::max() : product;
  };
  return saturated_product(shape.m, shape.n, shape.k) < saturated_product(size, size, size);
}

void CostModel::change_gpus(Rates gpus) {
  gpus_ = gpus;
  for (auto& [kind, history] : histories_) history.gpus.reset();
}

// A size that has not been timed borrows from the nearest that has, the less the further that is.
double CostModel::ratio(const Kind& kind, Side side) const {
  if (const auto own = histories_.find(kind); own != histories_.end() && own->second.*side)
    return (own->second.*side)->ratio();
  constexpr int far = std::numeric_limits<int>::max();
  constexpr double distance_that_halves = 10;
  std::pair<int, double> nearest(far, 1);
  for (auto entry = histories_.lower_bound({kind.family, -far});
       entry != histories_.end() && entry->first.family == kind.family; ++entry) {
    const auto& [other, history] = *entry;
    const int distance = std::abs(other.order_of_flops - kind.order_of_flops) +
                         std::abs(other.order_of_bytes - kind.order_of_bytes);
    if (history.*side) nearest = std::min(nearest, {distance, (history.*side)->ratio()});
  }
  return std::pow(nearest.second, std::exp2(-nearest.first / distance_that_halves));
}

void CostModel::add_timing(const Kind& kind, Side side, double seconds, double guess) {
  std::optional<Timings>& timings = histories_[kind].*side;
  if (!timings) timings.emplace(ratio(kind, side));
  timings->add(seconds, guess);
}

Advice CostModel::foresee(const Description& call, Circumstances when) {
  const int callers = callers_.count(when.thread, when.now);
  const int cores = std::clamp(std::min(when.library_threads, cores_ / callers), 1, cores_);
  const Kind kind{{&call.routine(), call.precision(), std::ilogb(cores), callers > 1},
                  std::ilogb(call.flops()),
                  std::ilogb(call.bytes())};
  // A kind's own calls do not count: once they are offloaded, they leave no thread spinning.
  const auto spins = [&](const CpuCall& last) {
    return last.kind != kind && when.now < last.end + spinning_seconds;
  };
  const bool is_contested = callers > 1 || std::ranges::any_of(last_on_cpu_, spins);
  const Guess on_gpus = gpus_.guess(call);
  Advice advice{when,
                kind,
                callers,
                cores,
                Rates::of_cpu(cores).guess(call).seconds(),
                is_contested ? when_contested(on_gpus) : on_gpus};
  const Guess& guess = advice.gpu_guess;
  advice.expected = {advice.cpu_guess * ratio(kind, &History::cpu),
                     guess.seconds() * ratio(kind, &History::gpus)};

  const double slowdown = call.serial_work().slowdown_if_shared;
  advice.wants_card_alone =
      slowdown > 1 && least_gain * slowdown * advice.expected.gpus > advice.expected.cpu;

  // The staging threads spin through a short call, and otherwise sleep when they have no copying.
  const int cores_of_others = std::min((callers - 1) * cores, cores_ - cores);
  const int contested = std::clamp(gpus_.threads + cores_of_others - cores_, 0, cores_of_others);
  advice.cost_to_others = (gpus_.latency + on_gpus.copying) / on_gpus.seconds() * contested / cores;

  constexpr double worst_underestimate = 4;
  callers_.note(when.thread, when.now + worst_underestimate * advice.expected.cpu);
  return advice;
}

void CostModel::choose(Advice& advice, bool gpus_are_open) {
  advice.objection = objection_to(advice, gpus_are_open);
  advice.is_chosen = true;
  if (advice.objection) return;
  const bool starts_them = !gpus_are_open && callers_.wait(advice.when.now) == 0;
  advice.queued_for = advice.expected.gpus + (starts_them ? startup_seconds : 0);
  callers_.join_queue(advice.when.now, *advice.queued_for);
}

Objection CostModel::objection_to(const Advice& advice, bool gpus_are_open) {
  const double on_cpu = advice.expected.cpu;
  const double on_gpus = cost_on_gpus(advice, advice.expected.gpus);
  const double wait = callers_.wait(advice.when.now);
  const bool gains = least_gain * on_gpus < on_cpu;

  History& history = histories_[advice.kind];
  if (history.trial_timings_left <= 0 &&
      is_time_for_a_trial(history, advice, !gains, gpus_are_open)) {
    history.trial_timings_left = timings_of_a_trial;
    history.trial_is_on_gpus = !gains;
  }
  const bool is_trial = history.trial_timings_left > 0;
  if (is_trial ? !history.trial_is_on_gpus : !gains)
    return gains ? Route::trial : what_holds_back(advice.gpu_guess);
  if (wait > 0 && wait + on_gpus > on_cpu) return Route::busy;
  if (is_trial) return std::nullopt;

  // The GPUs are started once they would have saved as much time as starting them takes. Whatever
  // calls follow, the loss is then at most that time.
  const double gain = on_cpu - on_gpus;
  // Open GPUs would have closed during so long a pause.
  if (advice.when.now - last_missed_at_ > default_idle_release.count()) missed_savings_ = 0;
  if (!gpus_are_open && missed_savings_ + gain < startup_seconds) return Route::startup;
  // Likewise a kind moves once it has repaid its first offload, or in a close case the spinning.
  // The CPU is timed meanwhile, and the other threads of a parallel region show themselves.
  const double cost_to_move = on_cpu < reach * on_gpus ? spinning_seconds : first_offload_seconds;
  if (history.missed_savings + gain >= cost_to_move) return std::nullopt;
  return gpus_are_open ? Route::trial : Route::startup;
}

// A side that is never chosen is never timed, so a wrong prediction would last. It therefore gets a
// turn if it is within reach, once the expected loss is a small share of the time since the last.
bool CostModel::is_time_for_a_trial(const History& history, const Advice& advice, bool on_gpus,
                                    bool gpus_are_open) {
  constexpr double affordable_share = 0.02;
  const double cpu = advice.expected.cpu;
  const double gpus = cost_on_gpus(advice, advice.expected.gpus);
  const auto [chosen, other] = on_gpus ? std::pair(cpu, gpus) : std::pair(gpus, cpu);
  const double guess =
      on_gpus ? cost_on_gpus(advice, advice.gpu_guess.seconds()) : advice.cpu_guess;
  if (std::min(guess, other) > reach * chosen) return false;

  const double duration = timings_of_a_trial * std::max(other, Timings::seconds_of_one);
  double loss = spinning_seconds + duration * std::abs(1 - chosen / other);
  if (!gpus_are_open) {
    // Only GPUs whose timings were worse than expected are worth starting for a trial.
    if (!on_gpus || least_gain * guess >= cpu) return false;
    loss += startup_seconds;
  }
  return loss < affordable_share * history.seconds_since_trial;
}

void CostModel::withdraw(Advice& advice) {
  if (const auto expected = std::exchange(advice.queued_for, {})) callers_.leave_queue(*expected);
}

void CostModel::leave_queue(Advice& advice, double now, double starting) {
  if (!advice.queued_for) return;
  withdraw(advice);
  const double began = std::max(advice.when.now, callers_.note_end_of_offload(now));
  advice.on_gpus = std::max(now - began - starting, 0.0);
  missed_savings_ = 0;
}

void CostModel::note_cpu_call(const Kind& kind, double end) {
  if (kind != last_on_cpu_[0].kind) last_on_cpu_[1] = last_on_cpu_[0];
  last_on_cpu_[0] = {kind, end};
}

void CostModel::learn(const Advice& advice, Route route, double now,
                      std::optional<double> seconds) {
  callers_.note(advice.when.thread, now);
  if (!advice.is_chosen) return;
  if (route != Route::offloaded && advice.cores > 1) note_cpu_call(advice.kind, now);
  History& history = histories_[advice.kind];
  const bool was_sent_to_gpus = !advice.objection;
  // Just after a kind has moved, the threads of its own last calls still spin. Later they will not.
  const double midway = std::midpoint(advice.when.now, now);
  if (was_sent_to_gpus && midway < history.left_cpu_at + spinning_seconds) return;
  if (!was_sent_to_gpus && route != Route::busy) history.left_cpu_at = now;

  const double taken = route == Route::offloaded ? advice.on_gpus : now - advice.when.now;
  history.seconds_since_trial += route == Route::offloaded ? taken : taken / advice.callers;
  if (history.trial_timings_left > 0) {
    history.seconds_since_trial = 0;
    if (history.trial_is_on_gpus == was_sent_to_gpus)
      history.trial_timings_left -= Timings::weight(taken);
  }
  if (!seconds) return;

  if (!was_sent_to_gpus) {
    const double missed = std::max(*seconds - cost_on_gpus(advice, advice.expected.gpus), 0.0);
    if (route == Route::startup) missed_savings_ += missed, last_missed_at_ = now;
    if (route == Route::startup || route == Route::trial)
      history.missed_savings += missed / advice.callers;
    return add_timing(advice.kind, &History::cpu, *seconds, advice.cpu_guess);
  }
  // A call that the GPUs hand back counts against them in full, if they held it up.
  constexpr double tolerated_share = 0.05;
  if (route == Route::offloaded || advice.on_gpus > tolerated_share * taken)
    add_timing(advice.kind, &History::gpus, taken, advice.gpu_guess.seconds());
}

Objection rule_of_thumb(const Description& call) {
  constexpr Index size = 1024;
  constexpr double flops_per_byte = 24;
  if (is_smaller_than(call.shape(), size)) return Route::small;
  return call.flops() < flops_per_byte * call.bytes() ? Route::thin : Objection();
}

}  // namespace tileblas
