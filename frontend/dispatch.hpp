// The one way from an entry point to a result.
//
// An API supplies a `Decoder` for each argument list, whose `decode` returns the API's own `Call`.
// A call has `describe`, `is_tiny`, `flops` and `output`, and a function `stand_in_for`.
#pragma once

#include <chrono>
#include <utility>

#include "frontend/cpu_library/cpu_blas.hpp"
#include "frontend/process/process.hpp"

namespace tileblas {

/// What an entry point keeps from call to call.
template <class Routine>
struct Symbol {
  CpuSymbol cpu;
  const Routine& routine;
  Precision precision;
};

/// The CPU BLAS's `xerbla` may throw or `longjmp` past us, as Octave's and R's do, and our private
/// C++ runtime cannot take part in the program's unwinding. So no function from an entry point to
/// here may be `noexcept`, or own anything with a destructor.
template <class... Args>
void forward(ThreadState& thread, const Binding& cpu, const void* output, Args... args) {
  thread.forwarded = {cpu.function, output};
  reinterpret_cast<void (*)(Args...)>(cpu.function)(args...);
  thread.forwarded = {};
}

template <class Decoder, class... Args>
[[gnu::noinline]] void route_and_run(const auto& symbol, const Binding& cpu, Args... args) {
  const auto call = Decoder::decode({symbol.routine, symbol.precision, cpu.width}, args...);
  ThreadState& thread = ThreadState::get();
  const auto run_on_cpu = [&] {
    cpu.function != nullptr ? forward(thread, cpu, call.output(), args...)
                            : stand_in_for(symbol.cpu.spelling().name, call);
  };
  if (std::exchange(thread.forwarded, {}).comes_back_as(cpu.function, call.output())) {
    return run_on_cpu();
  }

  Process& process = Process::get();
  const auto description = call.describe();
  const auto start = std::chrono::steady_clock::now();
  const Verdict verdict = process.router.decide(description, cpu.width);
  const Route route = verdict ? *verdict : process.offload(description);
  thread.last_route = route;
  if (route != Route::offloaded) run_on_cpu();
  process.finish(thread, description, route, std::chrono::steady_clock::now() - start);
}

/// Computes a call on the devices, or passes its arguments to the CPU library as they came.
/// `caller` is an address in the calling code.
///
/// Reading the clock, or even storing a `Call`, would slow a tiny product by half. So tiny calls
/// take a short cut, unless a report or a log asks for their times.
template <class Decoder, class... Args>
[[gnu::noinline, gnu::flatten]] void dispatch(auto& symbol, const void* caller, Args... args) {
  const Binding& cpu = symbol.cpu.bind(caller);
  Process& process = Process::get();
  ThreadState& thread = ThreadState::get();
  const auto call = Decoder::decode({symbol.routine, symbol.precision, cpu.width}, args...);
  const bool is_ordinary = cpu.function != nullptr && cpu.width != IntWidth::unknown &&
                           thread.forwarded.function == nullptr;
  if (!is_ordinary || !process.settings.get().ignores_tiny_calls() || !call.is_tiny()) {
    return route_and_run<Decoder>(symbol, cpu, args...);
  }
  thread.last_route = Route::small;
  report::count(thread, symbol.routine, symbol.precision, {Route::small, call.flops()});
  forward(thread, cpu, call.output(), args...);
}

}  // namespace tileblas
