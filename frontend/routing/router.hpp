#pragma once

#include "frontend/cpu_library/binding.hpp"
#include "frontend/keeping/keeper.hpp"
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

/// What the router has consulted about a call. Each part must hear how the call ended.
struct Consulted {
  std::optional<Advice>
      advice;  ///< The call may be in the advisor's queue, even if it is declined.
  std::optional<Keeping> keeping;
};

/// Decides whether the devices get a call. Safe from any thread.
class Router {
 public:
  Router(const LiveSettings& settings, Lifecycle& lifecycle, Offloader& offloader, Advisor& advisor,
         Keeper& keeper)
      : settings_(settings),
        lifecycle_(lifecycle),
        offloader_(offloader),
        advisor_(advisor),
        keeper_(keeper) {}

  /// It looks for the devices if it comes to need them.
  Objection decide(const Description& call, const Binding& cpu, const CallSite& site,
                   Consulted& consulted) noexcept;

 private:
  Objection judge_circumstances(const Description& call, const Binding& cpu, Consulted& consulted);
  /// Whether the process may use its devices now.
  Objection judge_process(const Settings& settings);
  std::shared_ptr<const DeviceList> meet_devices();
  std::optional<Keeping> consider_keeping(const Description& call, const Settings& settings,
                                          bool may_gain);

  const LiveSettings& settings_;
  Lifecycle& lifecycle_;
  Offloader& offloader_;
  Advisor& advisor_;
  Keeper& keeper_;
};

}  // namespace tileblas
