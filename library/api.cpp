#include "blas/routines.hpp"
#include "frontend/process/process.hpp"
#include "frontend/state/caller_state.hpp"
#include "lapack/routines.hpp"
#include "tileblas/tileblas.h"

using tileblas::Process;

namespace {

template <class Value, class Body>
Value guarded(Value on_failure, Body body) noexcept {
  const tileblas::CallerState preserved;
  try {
    return body();
  } catch (const std::exception&) {
    return on_failure;
  }
}

/// Throws if there is no memory for it.
Process& process() {
  Process* const made = Process::get();
  return made != nullptr ? *made : throw std::bad_alloc();
}

const char* or_empty(const char* text) { return text != nullptr ? text : ""; }

bool is_routine(std::string_view name) {
  const auto is_named = [&](const tileblas::PublicRoutine* routine) {
    return name.substr(1) == routine->name || name.substr(1) == routine->complex_name;
  };
  return std::string_view("sdcz").find(name.front()) != std::string_view::npos &&
         (std::ranges::any_of(tileblas::blas::routines, is_named) ||
          std::ranges::any_of(tileblas::blas::level_2_routines, is_named) ||
          std::ranges::any_of(tileblas::lapack::routines, is_named));
}

}  // namespace

const char* tileblas_version(void) { return TILEBLAS_VERSION; }

const char* tileblas_last_route(void) {
  const auto route = tileblas::ThreadState::get().last_route;
  return route ? name_of(*route) : "none";
}

int tileblas_get_stats(const char* routine, tileblas_stats* stats) {
  return guarded(-1, [&] {
    const std::string_view name = or_empty(routine);
    if (stats == nullptr || !(name.empty() || is_routine(name))) return -1;
    const tileblas::Totals totals = tileblas::report::totals(name);
    *stats = {totals.all_calls(), totals.offloaded(), totals.flops, totals.seconds()};
    return 0;
  });
}

size_t tileblas_get_report(char* buffer, size_t size) {
  if (buffer != nullptr && size > 0) buffer[0] = '\0';
  return guarded(size_t{0}, [&] {
    const auto json = std::make_unique<tileblas::report::Text>();
    process().offloader.engine().with_stats(
        [&](auto devices) { tileblas::report::write(devices, *json); });
    if (buffer != nullptr && size > 0) buffer[json->view().copy(buffer, size - 1)] = '\0';
    return json->view().size();
  });
}

void tileblas_reset_stats(void) {
  const tileblas::CallerState preserved;
  tileblas::report::reset();
  if (Process* existing = Process::existing()) existing->offloader.engine().reset_stats();
}

int tileblas_set(const char* name, const char* value) {
  return guarded(-1, [&] { return process().set(or_empty(name), or_empty(value)) ? 0 : -1; });
}

int tileblas_hold(const void* address, size_t bytes) {
  const auto start = reinterpret_cast<std::uintptr_t>(address);
  if (address == nullptr || start + bytes < start) return -1;
  return guarded(-1, [&] { return process().keeper.hold({start, bytes}), 0; });
}

int tileblas_unhold(const void* address) {
  return guarded(-1, [&] { return process().keeper.unhold(address) ? 0 : -1; });
}

void tileblas_release(void) {
  guarded(false, [] {
    Process* const existing = Process::existing();
    if (existing == nullptr) return true;
    existing->keeper.forget_all();
    existing->offloader.engine().release();
    return true;
  });
}
