// Where a call was computed: on the devices, or else why not.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

namespace tileblas {

enum class Route : std::uint8_t {
  offloaded,
  invalid,
  empty,
  disabled,
  small,
  thin,
  overlap,
  unknown_width,
  no_device,
  no_memory,
  failed,
  loading,
  exiting,
  startup,
  slow_device,
  trial,
  rounding,
  tiny_tiles,
  unsupported,
};

/// Why a call is to stay on the CPU. Nothing means that the devices are to try it: a call's route
/// becomes `offloaded` only once they have done it.
using Verdict = std::optional<Route>;

/// What `auto` expects a call to take, in seconds.
struct Predictions {
  double cpu = 0;
  double gpus = 0;
};

struct RouteText {
  Route route;
  const char* name;  ///< In reports, in logs and from `tileblas_last_route`.
  const char* meaning;
};

inline constexpr std::array<RouteText, 19> routes{{
    {Route::offloaded, "offloaded", "computed on the devices"},
    {Route::invalid, "invalid", "an argument is one that the routine does not allow"},
    {Route::empty, "empty", "there was nothing to compute"},
    {Route::disabled, "disabled", "TILEBLAS_OFFLOAD is never, or TILEBLAS_LAPACK is off"},
    {Route::small, "small", "too small to gain, or below TILEBLAS_OFFLOAD"},
    {Route::thin, "thin", "too little arithmetic for the bytes to be moved"},
    {Route::overlap, "overlap", "the output shares memory with an input"},
    {Route::unknown_width, "unknown_width", "the width of the CPU BLAS's integers is unknown"},
    {Route::no_device, "no_device", "there is no usable GPU; tileblas doctor says why"},
    {Route::no_memory, "no_memory",
     "no useful tile fits in the device's memory, in TILEBLAS_MEMORY, or under ulimit"},
    {Route::failed, "failed", "the devices failed"},
    {Route::loading, "loading", "called while a library was being loaded"},
    {Route::exiting, "exiting", "called while the process was exiting"},
    {Route::startup, "startup",
     "the calls so far would have saved less time than starting the GPUs takes"},
    {Route::slow_device, "slow_device", "the GPUs are slower than the CPU in this precision"},
    {Route::trial, "trial", "a close case, run on the CPU to time it"},
    {Route::rounding, "rounding", "the caller's rounding mode is not to nearest"},
    {Route::tiny_tiles, "tiny_tiles", "TILEBLAS_TILE is too small for a call of this size"},
    {Route::unsupported, "unsupported",
     "only the CPU library serves this case, or cuSOLVER is missing"},
}};

constexpr const char* name_of(Route route) {
  return std::ranges::find(routes, route, &RouteText::route)->name;
}

constexpr bool has_flops(Route route) {
  return route != Route::invalid && route != Route::empty && route != Route::unknown_width;
}

/// Whether the call went straight to the CPU because that seemed best, or was asked for.
constexpr bool is_by_choice(Route route) {
  return route == Route::disabled || route == Route::small || route == Route::thin ||
         route == Route::startup || route == Route::slow_device || route == Route::trial;
}

}  // namespace tileblas
