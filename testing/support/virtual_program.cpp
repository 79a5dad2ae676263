#include "testing/support/virtual_program.hpp"

#include <cmath>
#include <deque>

namespace tileblas::test {
namespace {

class VirtualProgram {
 public:
  VirtualProgram(const VirtualMachine& machine, const CallTrace& trace, int threads,
                 std::optional<Route> forced)
      : machine_(machine), trace_(trace), forced_(forced), threads_(threads) {}

  VirtualRun run() {
    for (Thread& thread : threads_) take_next_call(thread);
    while (advance()) {
      for (Thread& thread : threads_) {
        if (thread.phase != ended && thread.left < 1e-9) end_phase(thread);
      }
    }
    return result_;
  }

 private:
  enum Phase : std::uint8_t { outside, on_cpu, on_gpus, ended };

  struct Thread {
    Phase phase = ended;
    double left = 1;  ///< The share of the phase.
    const TracedCall* call = nullptr;
    Advice advice;
    Route route = Route::offloaded;
  };

  double now() const { return result_.seconds; }
  bool is_served(const Thread& thread) const { return queue_.front() == &thread; }

  double cores_wanted(const Thread& thread) const {
    switch (thread.phase) {
      case outside: return 1;
      case on_cpu: return machine_.library_threads;
      case on_gpus:
        return is_served(thread) ? staging_threads_ * thread.call->copying / thread.call->on_gpus
                                 : 0;
      default: return 0;
    }
  }

  /// What all of the phase would take, if each thread of the machine had `share` of a core.
  double duration(const Thread& thread, double share) const {
    const TracedCall& call = *thread.call;
    if (thread.phase == outside) return std::max(call.work_before, 1e-7) / share;
    if (thread.phase == on_cpu) {
      return std::max(call.on_all_cores, call.on_one_core / (share * machine_.library_threads));
    }
    if (!is_served(thread)) return Rates::instant;
    const double copying = call.copying / std::min(share, now() < spinning_until_ ? 0.25 : 1);
    return std::max(call.on_gpus, copying) + (are_open_ ? 0 : CostModel::startup_seconds);
  }

  /// Moves on to the next event, if there is one.
  bool advance() {
    double wanted = 0;
    for (const Thread& thread : threads_) wanted += cores_wanted(thread);
    if (wanted == 0) return false;
    const double share = std::min(machine_.cores / wanted, 1.0);
    double step = now() < spinning_until_ ? spinning_until_ - now() + 1e-9 : Rates::instant;
    for (const Thread& thread : threads_) {
      if (thread.phase != ended) step = std::min(step, thread.left * duration(thread, share));
    }
    for (Thread& thread : threads_) {
      if (thread.phase != ended) thread.left -= step / duration(thread, share);
    }
    result_.seconds += step;
    return true;
  }

  void take_next_call(Thread& thread) {
    thread = next_ < trace_.size() ? Thread{outside, 1, &trace_[next_++]} : Thread{};
  }

  void end_phase(Thread& thread) {
    thread.left = 1;
    if (thread.phase == outside) return route(thread);
    if (thread.phase == on_gpus) {
      queue_.pop_front();
      model_.leave_queue(thread.advice, now(), are_open_ ? 0 : CostModel::startup_seconds);
      are_open_ = true;
      if (thread.call->is_handed_back) {
        thread.phase = on_cpu;
        thread.route = Route::check_failed;
        return;
      }
    } else if (machine_.library_threads > 1) {
      spinning_until_ = now() + 0.1;
    }
    const std::optional seconds(now() - thread.advice.when.now);
    model_.learn(thread.advice, thread.route, now(), thread.call->fails ? std::nullopt : seconds);
    ++result_.routes[thread.route];
    take_next_call(thread);
  }

  void route(Thread& thread) {
    thread.advice = model_.foresee(*thread.call->call, {&thread, now(), machine_.library_threads});
    if (!forced_) model_.choose(thread.advice, are_open_);
    thread.route = forced_.value_or(thread.advice.objection.value_or(Route::offloaded));
    thread.phase = thread.route == Route::offloaded ? on_gpus : on_cpu;
    if (thread.phase == on_gpus) queue_.push_back(&thread);
  }

  const VirtualMachine& machine_;
  const CallTrace& trace_;
  std::optional<Route> forced_;
  int staging_threads_ = machine_.cores - machine_.cores / 8;
  CostModel model_{machine_.cores,
                   Rates::of_gpus(1, machine_.card, machine_.card, staging_threads_)};
  std::vector<Thread> threads_;
  std::deque<const Thread*> queue_;
  std::size_t next_ = 0;
  bool are_open_ = machine_.gpus_are_open;
  double spinning_until_ = 0;
  VirtualRun result_;
};

}  // namespace

VirtualRun VirtualMachine::run(const CallTrace& trace, int threads,
                               std::optional<Route> forced) const {
  return VirtualProgram(*this, trace, threads, forced).run();
}

}  // namespace tileblas::test
