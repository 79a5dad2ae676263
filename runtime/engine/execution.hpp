#pragma once

#include <memory>
#include <vector>

#include "runtime/engine/call_context.hpp"
#include "runtime/engine/cpu_run.hpp"

namespace tileblas {

/// Takes a call through its stages.
class Execution {
 public:
  Execution(const Stages& stages, CallContext& call) : stages_(stages), call_(call) {}

  /// Goes on until all is written, or a stage cannot be done there. For the engine's thread.
  Outcome run_on_devices();

  /// Whether the devices stopped with some of the output written. Only `finish_on_cpu` can then
  /// complete the call.
  bool is_half_written() const;
  Outcome finish_on_cpu() noexcept;

 private:
  Outcome run_stages();

  const Stages& stages_;
  CallContext& call_;
  std::size_t stage_ = 0;
  std::vector<std::unique_ptr<CpuRun>> rest_;  ///< By stage.
};

}  // namespace tileblas
