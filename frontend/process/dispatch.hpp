// The one way from an entry point to a result.
//
// An API supplies a `Decoder` for each argument list, whose `decode` returns the API's own `Call`.
// A call has `describe`, `is_tiny`, `flops`, `output`, `counts`, `operands_exist` and
// `has_the_effect_of`, and a function `stand_in_for`.
//
// The CPU library's `xerbla` may throw or `longjmp` past us, as Octave's and R's do, and our
// private C++ runtime cannot take part in the program's unwinding. So no function here may be
// `noexcept`, or own anything with a destructor.
#pragma once

#include <concepts>
#include <utility>

#include "frontend/cpu_library/binding.hpp"
#include "frontend/cpu_library/inner_calls.hpp"
#include "frontend/process/process.hpp"

namespace tileblas {

/// What an entry point keeps from call to call.
template <class Routine>
struct Symbol {
  CpuSymbol cpu;
  const Routine& routine;
  Precision precision;
};

/// Where a call came from.
struct Origin {
  Caller caller;
  const void* stack;
};

/// COPY is not routed, and leaves the last route alone: numpy makes one after each LAPACK call.
template <class Call>
concept IsCopy = std::derived_from<std::remove_const_t<Call>, StridedCopy>;

template <class... Args>
void forward(ThreadState& thread, const Forwarded& call, void* function, Args... args) {
  thread.forwarded = call;
  reinterpret_cast<void (*)(Args...)>(function)(args...);
  thread.forwarded.routine = nullptr;
}

template <class Decoder, class... Args>
[[gnu::noinline]] void route_and_run(auto& symbol, Origin origin, Args... args) {
  const auto decode = [&](IntWidth width) {
    return Decoder::decode({symbol.routine, symbol.precision, width}, args...);
  };
  // If callers of both widths are possible, 32-bit integers read as 64 nearly always describe
  // arrays that do not exist, unless they keep their values.
  Binding cpu = symbol.cpu.bind(origin.caller);
  if (cpu.wide_alternative) {
    if (const auto wide = decode(IntWidth::bits64); wide.operands_exist()) {
      const auto narrow = decode(IntWidth::bits32);
      if (narrow.operands_exist() && !narrow.has_the_effect_of(wide)) symbol.cpu.die_undecided(cpu);
      cpu = {*cpu.wide_alternative, IntWidth::bits64};
    }
  }
  const auto call = decode(cpu.width);

  ThreadState& thread = ThreadState::get();
  const Forwarded outer = std::exchange(thread.forwarded, {});
  Forwarded passed_on = outer.next(&symbol.routine, call.output(), origin.stack);
  if (passed_on.is_going_in_circles()) {
    symbol.cpu.avoid(cpu.function);
    cpu.function = symbol.cpu.bind(origin.caller).function;
  }
  const auto run_on_cpu = [&] {
    cpu.function != nullptr ? forward(thread, passed_on, cpu.function, args...)
                            : stand_in_for(symbol.cpu.name(), call);
  };
  Process* const process = Process::get();
  if (passed_on.returns > 0 || thread.is_in_kernel || process == nullptr || !call.counts() ||
      (symbol.routine.is_below_level_3 && lies_in_lapack(origin.caller.code)))
    return run_on_cpu();

  if constexpr (IsCopy<decltype(call)>) {
    const Copier::Attempt attempt = process->copier.try_sharing(call, cpu.function);
    if (!attempt.is_made) run_on_cpu();
    process->finish_copy(thread, symbol.routine, call, attempt);
  } else {
    const auto description = call.describe();
    const Nesting nesting(thread, origin.caller.code);
    const CallTimer timer(thread);
    const CallSite site{&symbol.cpu, origin.caller.code,
                        outer.is_unsupported && outer.encloses(origin.stack)};
    const Attempt attempt = process->try_devices(description, cpu, site);
    const Route route = attempt.route;
    passed_on.is_unsupported = route == Route::unsupported || route == Route::check_failed;
    thread.last_route = route;
    if (route != Route::offloaded) run_on_cpu();
    thread.last_route = route;  // Again, since a CPU library's inner calls may have reached us.
    process->finish(thread, description, attempt, timer.stop(nesting.end()));
  }
}

/// Computes a call on the devices, or passes its arguments to the CPU library as they came.
///
/// Reading the clock, or even storing a `Call`, would slow a tiny product by half. So tiny calls
/// take a short cut, unless a report or a log asks for their times.
template <class Decoder, class... Args>
[[gnu::noinline, gnu::flatten]] void dispatch(auto& symbol, const void* return_address,
                                              Args... args) {
  ThreadState& thread = ThreadState::get();
  const Origin origin{Caller::of(thread, return_address), __builtin_dwarf_cfa()};
  const Binding* const cpu = symbol.cpu.known_binding(origin.caller);
  const Process* const process = Process::existing();
  if (cpu != nullptr && cpu->is_plain() && process != nullptr &&
      process->settings.ignores_tiny_calls() && !thread.is_in_a_call()) {
    const auto call = Decoder::decode({symbol.routine, symbol.precision, cpu->width}, args...);
    if (call.is_tiny()) {
      if constexpr (!IsCopy<decltype(call)>) {
        thread.last_route = Route::small;
        // Most of those of level 2 are LAPACK's, and it would take too long to tell.
        if (!symbol.routine.is_below_level_3)
          report::count(thread, symbol.routine, symbol.precision, {Route::small, call.flops()});
      }
      return forward(thread, {&symbol.routine, call.output(), origin.stack}, cpu->function,
                     args...);
    }
  }
  route_and_run<Decoder>(symbol, origin, args...);
}

}  // namespace tileblas
