// Whether the CPU or the GPUs will finish a call sooner. docs/settings.md states the rules.
#pragma once

#include <limits>
#include <map>
#include <optional>

#include "frontend/route.hpp"
#include "frontend/routing/callers.hpp"
#include "frontend/routing/rates.hpp"
#include "frontend/routing/timings.hpp"

namespace tileblas {

/// Below this size, even one core is done before a GPU has begun.
inline constexpr Index least_automatic_size = 128;

/// Whether (m * n * k)^(1/3) < size. It raises no floating-point flag.
bool is_smaller_than(Shape shape, Index size);

/// Calls that are timed together. An order is a power of two.
struct Kind {
  struct Family {
    const PublicRoutine* routine = nullptr;
    Precision precision = Precision::s;
    int order_of_cores = 0;  ///< That the CPU library has for the call.
    bool has_other_callers = false;

    friend auto operator<=>(const Family&, const Family&) = default;
  };

  Family family;
  int order_of_flops = 0;
  int order_of_bytes = 0;

  friend auto operator<=>(const Kind&, const Kind&) = default;
};

/// Who makes a call, and when. Here and below, times are in seconds.
struct Circumstances {
  const void* thread = nullptr;
  double now = 0;
  int library_threads = std::numeric_limits<int>::max();
};

/// What the model makes of a call. It follows the call to its end.
struct Advice {
  Circumstances when;
  Kind kind;
  int callers = 1;
  int cores = 1;  ///< That the CPU library has for it.
  double cpu_guess = 0;
  Guess gpu_guess;
  Predictions expected;
  /// The cores' time that copying for the GPUs would take from other threads, for each second of
  /// the offload, and for each core that the call would otherwise have.
  double cost_to_others = 0;
  bool wants_card_alone = false;  ///< Whether it would lose on a card that other processes use.

  bool is_chosen = false;  ///< Whether the model chose the route, and so set the rest.
  Objection objection;
  std::optional<double> queued_for;  ///< Set while the call is in the GPUs' queue.
  double on_gpus = 0;                ///< The time that the GPUs spent on it, without any wait.

  /// The wall time that the program gained, if the call took that route and that long. Other
  /// threads' calls overlap with it.
  double seconds_saved(Route route, std::optional<double> seconds, double starting) const {
    const double saved = route == Route::offloaded && seconds ? expected.cpu - *seconds : -on_gpus;
    return (saved - starting) / callers;
  }
};

/// Routes the calls of TILEBLAS_OFFLOAD=auto. It has no clock and no lock of its own.
///
/// A call goes through `foresee`, `choose`, `leave_queue` and `learn`, or only the first and last.
class CostModel {
 public:
  /// Starting CUDA, or opening the devices again.
  static constexpr double startup_seconds = 0.6;

  CostModel(int cores, Rates gpus) : cores_(cores), gpus_(gpus) {}
  /// Forgets the timings of the GPUs before.
  void change_gpus(Rates gpus);

  Advice foresee(const Description& call, Circumstances when);
  void choose(Advice& advice, bool gpus_are_open);
  /// For a call that does not go to the GPUs after all.
  void withdraw(Advice& advice);
  /// For one that did. `starting` is how much of the time so far went on starting them.
  void leave_queue(Advice& advice, double now, double starting = 0);
  /// `seconds` are of all of the call, or nothing if it ended before it had done its work.
  void learn(const Advice& advice, Route route, double now, std::optional<double> seconds);

 private:
  struct History {
    std::optional<Timings> cpu;
    std::optional<Timings> gpus;
    double missed_savings = 0;
    double seconds_since_trial = 0;
    double trial_timings_left = 0;
    bool trial_is_on_gpus = false;
    double left_cpu_at = -Rates::instant;
  };
  using Side = std::optional<Timings> History::*;
  struct CpuCall {
    Kind kind;
    double end = -Rates::instant;
  };

  double ratio(const Kind& kind, Side side) const;
  void add_timing(const Kind& kind, Side side, double seconds, double guess);
  void note_cpu_call(const Kind& kind, double end);
  Objection objection_to(const Advice& advice, bool gpus_are_open);
  static bool is_time_for_a_trial(const History& history, const Advice& advice, bool on_gpus,
                                  bool gpus_are_open);

  int cores_;
  Rates gpus_;
  Callers callers_;
  std::map<Kind, History> histories_;
  std::array<CpuCall, 2> last_on_cpu_;  ///< Of two kinds, on several cores.
  double missed_savings_ = 0;  ///< What open GPUs would have saved since they were last open.
  double last_missed_at_ = 0;
};

/// For devices that are all `host`, which cannot gain: a fixed rule that picks the calls that a
/// GPU would be faster at.
Objection rule_of_thumb(const Description& call);

}  // namespace tileblas
