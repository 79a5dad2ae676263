#pragma once

#include <atomic>
#include <chrono>

#include "runtime/engine/device_pool.hpp"
#include "runtime/problem.hpp"
#include "runtime/support/log.hpp"

namespace tileblas {

/// With any outcome but `done`, a call's output is untouched and it is still to be made.
enum class Outcome : std::uint8_t {
  done,
  no_device,
  no_memory,
  busy,
  tiny_tiles,
  unsupported,
  check_failed,
  failed,
  shut_down
};

inline Outcome log_refusal(const Refusal& refusal) {
  log::info("leaving the call to the CPU library, since ", refusal.reason);
  return refusal.is_failed_check ? Outcome::check_failed : Outcome::unsupported;
}

/// What the stages of a call share.
struct CallContext {
  DevicePool& pool;
  const std::atomic<bool>& is_shut_down;
  Tuning tuning;
  CpuKernel cpu_kernel;
  KeptOperand* kept = nullptr;  ///< The input that may stay on the devices, if any.
  bool wants_card_alone = false;

  std::vector<DevicePool::Id> tried;  ///< By its stages so far.
  std::chrono::nanoseconds time_opening{};
  Buffer spent_memory;  ///< On the host. The caller need not wait while it is freed.
};

}  // namespace tileblas
