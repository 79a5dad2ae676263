// Whether a call is worth a device, and if not, why.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "blas/call.hpp"
#include "frontend/settings/settings.hpp"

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
};

struct RouteText {
  const char* name;  ///< In reports, in logs and from `tileblas_last_route`.
  const char* meaning;
};

inline constexpr std::array<RouteText, 16> routes{{
    {"offloaded", "computed on the devices"},
    {"invalid", "an argument breaks the BLAS standard"},
    {"empty", "there was nothing to multiply"},
    {"disabled", "TILEBLAS_OFFLOAD is never"},
    {"small", "too small to gain, or below TILEBLAS_OFFLOAD"},
    {"thin", "too little arithmetic for the bytes to be moved"},
    {"overlap", "the output shares memory with an input"},
    {"unknown_width", "the width of the CPU BLAS's integers is unknown"},
    {"no_device", "there is no usable GPU; tileblas doctor says why"},
    {"no_memory", "no useful tile fits in the device's memory, or in TILEBLAS_MEMORY"},
    {"failed", "the devices failed"},
    {"loading", "called while a library was being loaded"},
    {"exiting", "called while the process was exiting"},
    {"startup", "too little work so far to repay looking for GPUs and starting them"},
    {"slow_device", "the GPUs are slower than the CPU in this precision"},
    {"trial", "a close case, run on the CPU to time it"},
}};

constexpr const char* name_of(Route route) { return routes[static_cast<int>(route)].name; }

constexpr bool has_flops(Route route) {
  return route != Route::invalid && route != Route::empty && route != Route::unknown_width;
}

/// Whether the call went straight to the CPU because that seemed best, or was asked for.
constexpr bool is_by_choice(Route route) {
  return route == Route::disabled || route == Route::small || route == Route::thin ||
         route >= Route::startup;
}

/// Below this size, not even one core loses to the latency of a GPU.
inline constexpr Index least_automatic_size = 128;

/// Whether (m * n * k)^(1/3) < size.
inline bool is_smaller_than(const Call& call, Index size) {
  const auto saturated_product = [](Index a, Index b, Index c) {
    Index product = 0;
    const bool overflows =
        __builtin_mul_overflow(a, b, &product) || __builtin_mul_overflow(product, c, &product);
    return overflows ? std::numeric_limits<Index>::max() : product;
  };
  return saturated_product(call.c.rows, call.c.cols, call.depth()) <
         saturated_product(size, size, size);
}

/// Whether a call is valid, has products, and has no size as large as 64. Every extent is one of
/// the three sizes, so once those are positive, little is left of `is_valid` to check.
inline bool is_tiny(const Call& call) {
  const auto is_short = [](Index size) { return size >= 1 && size < 64; };
  return call.flags_are_valid && is_short(call.c.rows) && is_short(call.c.cols) &&
         is_short(call.depth()) && call.a.ld >= call.a.rows && call.b.ld >= call.b.rows &&
         call.c.ld >= call.c.rows && call.kernel.alpha != 0.0;
}

/// Judges by the call alone: under `auto`, the cost model has yet to agree to an offload. This is
/// on the path of every small call, and raises no floating-point flag.
inline Route choose_route(const Call& call, OffloadRule rule) {
  if (!call.is_valid()) return Route::invalid;
  if (!call.has_products()) return Route::empty;
  if (rule.mode == OffloadRule::never) return Route::disabled;
  const Index size = rule.mode == OffloadRule::automatic ? least_automatic_size : rule.size;
  if (is_smaller_than(call, size)) return Route::small;
  return output_overlaps_input(call) ? Route::overlap : Route::offloaded;
}

}  // namespace tileblas
