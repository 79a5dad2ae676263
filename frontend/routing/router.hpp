#pragma once

#include "frontend/cpu_library/binding.hpp"
#include "frontend/offload/offloader.hpp"
#include "frontend/routing/advisor.hpp"

namespace tileblas {

/// Judges by the arguments and TILEBLAS_OFFLOAD alone. It is quick, takes no lock and raises no
/// floating-point flag.
Objection judge_arguments(const Description& call, OffloadRule rule);

/// Who made a call. That may be the CPU's LAPACK, from inside another routine.
struct CallSite {
  const CpuSymbol* symbol = nullptr;
  const void* code = nullptr;
  /// Whether this is the first inner call of one that went to the CPU as `unsupported`.
  bool follows_unsupported = false;
};

/// Decides whether the devices get a call. Safe from any thread.
class Router {
 public:
  Router(const LiveSettings& settings, Lifecycle& lifecycle, Offloader& offloader, Advisor& advisor)
      : settings_(settings), lifecycle_(lifecycle), offloader_(offloader), advisor_(advisor) {}

  /// It looks for the devices if it comes to need them. `advice` is set if the advisor was asked,
  /// and the call may then be in its queue, even if there is an objection.
  Objection decide(const Description& call, const Binding& cpu, const CallSite& site,
                   std::optional<Advice>& advice) noexcept;

 private:
  Objection judge_circumstances(const Description& call, const Binding& cpu,
                                std::optional<Advice>& advice);

  const LiveSettings& settings_;
  Lifecycle& lifecycle_;
  Offloader& offloader_;
  Advisor& advisor_;
};

}  // namespace tileblas
