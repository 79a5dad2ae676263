#include "runtime/engine/execution.hpp"

#include "runtime/engine/thin_run.hpp"
#include "runtime/engine/tiled_run.hpp"
#include "runtime/engine/whole_run.hpp"

namespace tileblas {
namespace {

Outcome run_stage(const TiledStage& stage, CallContext& call, std::unique_ptr<CpuRun>& rest) {
  // Its tiles are copied from the kept parts, and need room of their own.
  if (KeptOperand* const kept = call.kept;
      kept != nullptr && kept->may_upload && parts_of(call.pool, kept->version).empty())
    spread(*kept, 3 * kept->matrix.value_bytes(), /*must_fit=*/true, call);
  return TiledRun(stage, call).run(rest);
}

Outcome run_stage(const ThinStage& stage, CallContext& call, std::unique_ptr<CpuRun>& /*rest*/) {
  return run_thin_stage(stage, call);
}

// It writes all or nothing, as does a thin stage.
Outcome run_stage(const WholeStage& stage, CallContext& call, std::unique_ptr<CpuRun>& /*rest*/) {
  return run_whole_stage(stage, call);
}

}  // namespace

Outcome Execution::run_on_devices() {
  // A part with no version serves only this call, and may be half filled.
  const auto abandon = [this] {
    call_.pool.for_each_open(
        [](ActiveDevice& active) { active.quiesce(), active.kept().drop(no_version); });
  };
  try {
    const Outcome outcome = run_stages();
    call_.pool.for_each_open([](ActiveDevice& active) { active.kept().drop(no_version); });
    return outcome;
  } catch (const DeviceLost&) {
    abandon();
    return Outcome::failed;
  } catch (const std::exception&) {
    abandon();
    throw;
  }
}

Outcome Execution::run_stages() {
  // Once the first stage has written, the CPU library can no longer take the call over.
  rest_.resize(stages_.size());
  for (std::size_t i = 1; i < stages_.size(); ++i) {
    if (const auto* whole = std::get_if<WholeStage>(&stages_[i])) {
      if (const Outcome outcome = rehearse_whole_stage(*whole, call_); outcome != Outcome::done)
        return outcome;
    }
    rest_[i] = CpuRun::of(stages_[i], call_.cpu_kernel);
  }

  for (; stage_ < stages_.size(); ++stage_) {
    if (call_.is_shut_down) return Outcome::shut_down;
    const Outcome outcome =
        std::visit([this](const auto& stage) { return run_stage(stage, call_, rest_[stage_]); },
                   stages_[stage_]);
    if (outcome != Outcome::done) return outcome;
  }
  return Outcome::done;
}

bool Execution::is_half_written() const {
  return stage_ > 0 || (!rest_.empty() && rest_.front() && rest_.front()->is_begun());
}

Outcome Execution::finish_on_cpu() noexcept {
  for (; stage_ < stages_.size(); ++stage_) {
    if (!rest_[stage_] || !rest_[stage_]->finish()) return Outcome::unsupported;
    if (rest_[stage_]->has_failed()) break;
  }
  return Outcome::done;
}

}  // namespace tileblas
