#pragma once

#include <optional>
#include <span>

#include "runtime/engine/cpu_run.hpp"
#include "runtime/engine/round.hpp"
#include "runtime/engine/workers.hpp"

namespace tileblas {

/// Runs a tile program on the devices, in rounds, until all is written or no device is left.
class TiledRun {
 public:
  TiledRun(const TiledStage& stage, CallContext& call)
      : stage_(stage), call_(call), workers_(call) {}

  /// Before it writes anything, it puts in `rest` what would finish the stage from any point.
  Outcome run(std::unique_ptr<CpuRun>& rest);

 private:
  /// Nothing if the stage is now cut into tiles, and else why not.
  std::optional<Outcome> cut();
  bool should_time_the_host(const Tiling& emulated);
  /// Replaces the native tiling, if emulation is better and every card is able.
  void choose_arithmetic();
  /// As `choose_emulation`, but where a requested edge leaves no room, it warns and shrinks the
  /// steps.
  std::optional<Tiling> emulated_tiling(Index budget, const CardRates& card) const;
  /// The workers that would emulate, and have room for a native tile.
  std::vector<ActiveDevice*> emulating_cards();
  bool can_emulate(DevicePool::Id id);
  bool sits_out_emulation(DevicePool::Id id) const;
  Outcome run_pass();
  void run_round(const Tasks& tasks);
  void recover(const Round::Failure& failure);
  DevicePlan plan_for(int worker, std::span<const Worker> working);

  const TiledStage& stage_;
  CallContext& call_;
  DevicePool& pool_ = call_.pool;
  Workers workers_;
  std::optional<Tiling> tiling_;
  Ledger* ledger_ = nullptr;
  bool prefers_the_cpu_ = false;
};

}  // namespace tileblas
