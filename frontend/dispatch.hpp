// The one way from an entry point to a result.
#pragma once

#include <chrono>
#include <utility>

#include "blas/stand_in.hpp"
#include "frontend/cpu_library/cpu_blas.hpp"
#include "frontend/process/process.hpp"
#include "frontend/routing/route.hpp"

namespace tileblas {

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
[[gnu::noinline]] void route_and_run(const Spelling& spelling, const Binding& cpu, Args... args) {
  const Call call = Decoder::decode({spelling.routine, spelling.precision, cpu.width}, args...);
  ThreadState& thread = ThreadState::get();
  const auto on_cpu = [&] {
    cpu.function != nullptr ? forward(thread, cpu, call.c.data, args...)
                            : stand_in_for(spelling.name, call);
  };
  if (std::exchange(thread.forwarded, {}).comes_back_as(cpu.function, call.c.data)) return on_cpu();

  Process& process = Process::get();
  const auto start = std::chrono::steady_clock::now();
  Route route = cpu.width == IntWidth::unknown ? Route::unknown_width
                                               : choose_route(call, process.settings().offload);
  if (route == Route::offloaded) route = process.offload(call);
  thread.last_route = route;
  if (route != Route::offloaded) on_cpu();
  process.record(thread, call, route, std::chrono::steady_clock::now() - start);
}

/// Computes a call on the devices, or passes its arguments to the CPU BLAS as they came. `caller`
/// is an address in the calling code.
///
/// Reading the clock, or even storing a `Call`, would slow a tiny product by half. So those that
/// nobody is watching take a short cut.
template <class Decoder, class... Args>
[[gnu::noinline, gnu::flatten]] void dispatch(CpuSymbol& symbol, const void* caller, Args... args) {
  const Binding& cpu = symbol.bind(caller);
  const Spelling& spelling = symbol.spelling();
  Process& process = Process::get();
  ThreadState& thread = ThreadState::get();
  const Call call = Decoder::decode({spelling.routine, spelling.precision, cpu.width}, args...);
  const bool is_ordinary = cpu.function != nullptr && cpu.width != IntWidth::unknown &&
                           thread.forwarded.function == nullptr;
  if (!is_ordinary || !process.settings().ignores_tiny_calls() || !is_tiny(call)) {
    return route_and_run<Decoder>(spelling, cpu, args...);
  }
  thread.last_route = Route::small;
  process.report().record(thread, call, Route::small, 0);
  forward(thread, cpu, call.c.data, args...);
}

}  // namespace tileblas
