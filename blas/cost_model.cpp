#include "blas/cost_model.hpp"

#include <algorithm>
#include <cmath>

namespace tileblas {
namespace {

/// The operands' referenced bytes, each once. An output that is overwritten travels both ways.
double bytes_moved(const Call& call) {
  const auto output = static_cast<double>(call.c.value_bytes());
  return input_bytes(call) + output / (fills_triangle(call.kernel.routine) ? 2 : 1);
}

/// Nothing makes a call faster than it can be, but much can delay one: a page fault, a kernel that
/// is loaded at its first use, a stopped job. So bad news is believed slowly.
double updated(double ratio, double sample) {
  return std::min({sample, std::sqrt(ratio * sample), 2 * ratio});
}

/// What the offloads that follow a call on the CPU lose: OpenBLAS's threads spin for a tenth of a
/// second, on the cores that do the staging.
constexpr double cpu_aftermath_seconds = 0.04;

}  // namespace

Rates Rates::of_cpu(int cores) {
  return {.latency = 20e-6,
          .bytes = std::min(cores * 8e9, 100e9),
          .flops = {cores * 60e9, cores * 30e9}};
}

Rates Rates::of_gpus(int count, std::array<double, 2> peak, int threads) {
  return {.latency = 700e-6,
          .bytes = std::min(threads * 5e9, count * 40e9),
          .flops = {0.85 * peak[0], 0.85 * peak[1]}};
}

Predictor::Kind Predictor::kind_of(const Call& call) {
  return {call.kernel.routine, call.c.precision, std::ilogb(call.flops()),
          std::ilogb(bytes_moved(call))};
}

std::array<double, 4> Predictor::terms(const Call& call) const {
  const auto width = static_cast<int>(real_part(call.c.precision));
  std::array<double, 4> terms{rates_.latency, bytes_moved(call) / rates_.bytes};
  terms[single_flops + width] = call.flops() / rates_.flops[width];
  return terms;
}

// Copying and computing overlap.
double Predictor::roofline(const Call& call) const {
  const auto times = terms(call);
  return times[latency] + std::max({times[bytes], times[single_flops], times[double_flops]});
}

Predictor::Bound Predictor::bound(const Call& call) const {
  const auto times = terms(call);
  return static_cast<Bound>(std::ranges::max_element(times) - times.begin());
}

double Predictor::seconds(const Call& call) const {
  const auto known = by_kind_.find(kind_of(call));
  return roofline(call) * (known != by_kind_.end() ? known->second : by_bound_[bound(call)]);
}

void Predictor::observe(const Call& call, double seconds) {
  const double sample = seconds / roofline(call);
  double& general = by_bound_[bound(call)];
  double& particular = by_kind_.try_emplace(kind_of(call), general).first->second;
  particular = updated(particular, sample);
  general = updated(general, sample);
}

Route CostModel::faster_route(const Call& call) const {
  if (gpus.seconds(call) < cpu.seconds(call)) return Route::offloaded;
  switch (gpus.bound(call)) {
    case Predictor::latency: return Route::small;
    case Predictor::bytes: return Route::thin;
    default: return Route::slow_device;
  }
}

Route CostModel::decide(const Call& call, bool gpus_are_open) {
  const double on_cpu = cpu.seconds(call);
  const double on_gpus = gpus.seconds(call);
  if (const Route route = faster_route(call); route != Route::offloaded) {
    // Whatever made the GPUs slow, such as another user, may have passed.
    if ((shunned_ += on_cpu) > next_fresh_start_) {
      gpus.forget();
      next_fresh_start_ = 3 * shunned_;
    }
    return gpus_are_open && is_time_for_a_trial(call, on_cpu, on_gpus, 0) ? Route::offloaded
                                                                          : route;
  }
  if (gpus_are_open) {
    forgone_ = 0;
    // The first timing of a kind teaches the most, and is worth its aftermath.
    const double aftermath = cpu.has_timed(call) ? cpu_aftermath_seconds : 0;
    return is_time_for_a_trial(call, on_gpus, on_cpu, aftermath) ? Route::trial : Route::offloaded;
  }
  // Whatever calls follow, waiting until start-up has been forgone once costs at most that again.
  forgone_ += on_cpu - on_gpus;
  if (forgone_ < startup_seconds) return Route::startup;
  forgone_ = 0;
  return Route::offloaded;
}

// A processor that is never chosen is never timed, so a wrong guess would last. The runner-up
// therefore gets a call now and then, if it is within reach and the expected loss is small.
bool CostModel::is_time_for_a_trial(const Call& call, double best, double other, double aftermath) {
  constexpr double reach = 4;
  constexpr double affordable_share = 0.04;
  double& spent = seconds_since_trial_[Predictor::kind_of(call)];
  const bool is_due = other < reach * best && other - best + aftermath < affordable_share * spent;
  spent = is_due ? 0 : spent + best;
  return is_due;
}

Route rule_of_thumb(const Call& call) {
  constexpr Index size = 1024;
  constexpr double flops_per_byte = 24;
  if (is_smaller_than(call, size)) return Route::small;
  return call.flops() < flops_per_byte * bytes_moved(call) ? Route::thin : Route::offloaded;
}

}  // namespace tileblas
