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
  check_failed,
  busy,
  shared,
};

/// Why a call is to stay on the CPU. Nothing means that the devices are to try it: a call's route
/// becomes `offloaded` only once they have done it.
using Objection = std::optional<Route>;

/// What `auto` expects a call to take, in seconds.
struct Predictions {
  double cpu = 0;
  double gpus = 0;
};

inline constexpr const char* cure_for_keeping =
    "if it does not change, say so with tileblas_hold, or from Python with tileblas.constant";

struct RouteText {
  Route route;
  const char* name;  ///< In reports, in logs and from `tileblas_last_route`.
  const char* meaning;
  const char* cure = "";
};

inline constexpr std::array<RouteText, 22> routes{{
    {Route::offloaded, "offloaded", "computed on the devices"},
    {Route::invalid, "invalid", "an argument is one that the routine does not allow",
     "Correct the call. --log calls shows its arguments."},
    {Route::empty, "empty", "there was nothing to compute", "These take no time."},
    {Route::disabled, "disabled", "TILEBLAS_OFFLOAD is never, or TILEBLAS_LAPACK is off",
     "Unset it."},
    {Route::small, "small", "too small to gain, or below TILEBLAS_OFFLOAD",
     "If they take much time, join them into fewer and larger calls."},
    {Route::thin, "thin", "too little arithmetic for the bytes to be moved",
     "Take many vectors at once, or use one matrix unchanged for many calls."},
    {Route::overlap, "overlap", "the output shares memory with an input",
     "Give the output an array of its own."},
    {Route::unknown_width, "unknown_width", "the width of the CPU BLAS's integers is unknown",
     "Name another BLAS in TILEBLAS_CPU_BLAS."},
    {Route::no_device, "no_device", "there is no usable GPU",
     "Run tileblas doctor, which says why."},
    {Route::no_memory, "no_memory",
     "too little memory on the device, within TILEBLAS_MEMORY, or on the host",
     "Free some memory, or raise the limit."},
    {Route::failed, "failed", "the devices failed",
     "See the warning above, and run tileblas doctor."},
    {Route::loading, "loading", "called while a library was being loaded",
     "Move large calls out of the libraries' constructors."},
    {Route::exiting, "exiting", "called while the process was exiting",
     "Make large calls before exit."},
    {Route::startup, "startup",
     "the calls so far would have saved less time than starting the GPUs takes",
     "Give each process more work. --offload 1024 starts the GPUs regardless."},
    {Route::slow_device, "slow_device", "the GPUs are slower than the CPU in this precision",
     "Use single precision, or unset TILEBLAS_MATH if it is native."},
    {Route::trial, "trial", "a close case, run on the CPU to time it",
     "These are few. A number for --offload ends them."},
    {Route::rounding, "rounding", "the caller's rounding mode is not to nearest",
     "Round to nearest wherever that will do."},
    {Route::tiny_tiles, "tiny_tiles", "TILEBLAS_TILE is too small for a call of this size",
     "Unset it."},
    {Route::unsupported, "unsupported",
     "only the CPU library serves this case, or cuSOLVER is missing",
     "Try --log info for the reason, and tileblas doctor for whether cuSOLVER is usable."},
    {Route::check_failed, "check_failed",
     "the GPU's result failed its check, so the CPU computed the call",
     "The result is right. A newer cuSOLVER may get these matrices right too."},
    {Route::busy, "busy",
     "the GPUs were at work for another thread or process, and the CPU was faster",
     "Nothing is lost. More GPUs would take more of these."},
    {Route::shared, "shared", "a large copy, which several of the host's threads made",
     "Nothing is lost. Smaller copies are not counted."},
}};

constexpr const char* name_of(Route route) {
  return std::ranges::find(routes, route, &RouteText::route)->name;
}

constexpr bool has_flops(Route route) {
  return route != Route::invalid && route != Route::empty && route != Route::unknown_width;
}

}  // namespace tileblas
