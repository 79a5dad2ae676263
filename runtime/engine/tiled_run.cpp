#include "runtime/engine/tiled_run.hpp"

#include <algorithm>
#include <utility>

#include "runtime/emulation/sample.hpp"
#include "runtime/engine/upload_rate.hpp"
#include "runtime/schedule/emulation_choice.hpp"

namespace tileblas {
namespace {

/// A deep input that is gathered may not exist on the host.
const Tiling& as_on_host(const Tiling& deep, const Tiling& native) {
  return deep.program->has_ordinary_inputs() ? native : deep;
}

}  // namespace

Outcome TiledRun::run(std::unique_ptr<CpuRun>& rest) {
  const std::optional<Outcome> refusal = cut();
  if (call_.is_shut_down) return Outcome::shut_down;
  if (refusal) return *refusal;
  TileProgram& program = *tiling_->program;
  log::info("cut into ", program.task_rows, " x ", program.task_cols, " tiles of edge ",
            tiling_->edge);
  if (tiling_->emulation) {
    log::info("emulating products up to ", tiling_->depth, " deep, with planes ",
              program.is_deep() ? "cached" : "made for each");
  }

  auto on_cpu = std::make_unique<TiledCpuRun>(tiling_->program, call_.cpu_kernel);
  ledger_ = &on_cpu->ledger();
  rest = std::move(on_cpu);
  while (true) {
    if (const Outcome outcome = run_pass(); outcome != Outcome::done) return outcome;
    const TileProgram::Sequel sequel = program.finish_pass(call_.cpu_kernel);
    if (sequel != TileProgram::Sequel::another_pass) {
      rest.reset();
      return sequel == TileProgram::Sequel::done ? Outcome::done : Outcome::unsupported;
    }
    ledger_->restart();
  }
}

// Every round either finishes, or loses a device or a link.
Outcome TiledRun::run_pass() {
  const TileProgram& program = *tiling_->program;
  for (Tasks tasks = all_tasks(program); !tasks.empty(); tasks = ledger_->unfinished()) {
    workers_.fill(useful_devices(program, tasks), tiling_->least_bytes());
    if (call_.is_shut_down) return Outcome::shut_down;
    if (workers_.all.empty()) return Outcome::failed;
    run_round(tasks);
    if (prefers_the_cpu_)
      return log_refusal({"a panel has an Inf or a NaN, or failed its check",
                          /*is_failed_check=*/program.needs_solver});
  }
  return Outcome::done;
}

bool TiledRun::can_emulate(DevicePool::Id id) {
  const char* const obstacle =
      pool_.active(id).prepare_for_emulation(tiling_->program->precision());
  if (obstacle == nullptr) return true;
  const log::Line problem("cannot emulate on ", pool_.spec(id).label, ": ", obstacle);
  log::limit(problem.view(), problem.view(), "; going on without");
  return false;
}

// A card gains far more from emulating than from the CPU's help.
bool TiledRun::sits_out_emulation(DevicePool::Id id) const {
  return call_.tuning.math != Math::forced && pool_.spec(id).is_host;
}

std::optional<Tiling> TiledRun::emulated_tiling(Index budget, const CardRates& card) const {
  ArithmeticOptions options{call_.tuning.math, card, call_.tuning.tile_edge.has_value()};
  std::optional<Tiling> tiling = choose_emulation(stage_, *tiling_, budget, options);
  if (tiling || !options.is_edge_requested || options.math != Math::automatic) return tiling;
  const std::optional<Tiling> wanted = choose_emulation(stage_, *tiling_, unlimited, options);
  if (!wanted) return std::nullopt;
  // Native arithmetic would change the bits too, and on such a card it is far slower.
  log::limit("no room to emulate", "emulation at TILEBLAS_TILE's edge needs ",
             bytes_to_emulate(*tiling_, *wanted), " bytes of device memory and has ", budget,
             ", so the last bits may differ from those of a run with more; raise "
             "TILEBLAS_MEMORY, or set TILEBLAS_MATH=native in every run");
  options.is_edge_requested = false;
  return choose_emulation(stage_, *tiling_, budget, options);
}

std::vector<ActiveDevice*> TiledRun::emulating_cards() {
  std::vector<ActiveDevice*> cards;
  for (const Worker& worker : workers_.all) {
    if (!sits_out_emulation(worker.id) && worker.budget >= tiling_->program->slot_bytes())
      cards.push_back(&pool_.active(worker.id));
  }
  return cards;
}

// Timing takes several milliseconds, so it is done only where emulating could lose on a slow host.
// That includes every call on several cards, since the estimate was for the roomiest card alone.
bool TiledRun::should_time_the_host(const Tiling& emulated) {
  return call_.tuning.bits_may_vary && call_.tuning.math == Math::automatic &&
         emulated.program->is_deep() &&
         (emulated.needs_a_fast_host || emulating_cards().size() > 1);
}

void TiledRun::choose_arithmetic() {
  const auto sits_out = [this](const Worker& worker) { return sits_out_emulation(worker.id); };
  Index budget = 0;
  for (const Worker& worker : workers_.all) {
    if (!sits_out(worker)) budget = std::max(budget, worker.budget);
  }
  if (budget == 0) return;
  CardRates card = pool_.common_card();
  std::optional<Tiling> emulated = emulated_tiling(budget, card);
  if (emulated && should_time_the_host(*emulated)) {
    const double nominal = card.link_bytes;
    card.link_bytes = upload_rate(emulating_cards(), *tiling_->program, nominal);
    card.has_slow_host = card.link_bytes < nominal;
    if (card.has_slow_host) emulated = emulated_tiling(budget, card);
  }
  if (!emulated) return;
  if (emulated->emulation->refusals_are_costly &&
      emulation::sample_is_refused(*as_on_host(*emulated, *tiling_).program)) {
    log::info("computing natively, since the guard refuses a sample of the data");
    tiling_->is_refused = true;
    return;
  }
  bool all_can = true;
  for (int worker = static_cast<int>(workers_.all.size()) - 1; worker >= 0; --worker) {
    try {
      all_can &= sits_out(workers_.all[worker]) || can_emulate(workers_.all[worker].id);
    } catch (const DeviceError& error) {
      workers_.drop(worker, error);
    }
  }
  if (!all_can) return;
  std::erase_if(workers_.all, sits_out);
  workers_.is_fit = [this](DevicePool::Id id) {
    return !sits_out_emulation(id) && can_emulate(id);
  };
  // Timing decides when a call stops emulating, so one whose bits must repeat never stops.
  if (!call_.tuning.bits_may_vary)
    emulated->emulation->affordable_refusals = emulation::unlimited_refusals;
  tiling_ = std::move(emulated);
}

// The tiles suit the roomiest worker, so that one full card does not shrink them for all.
std::optional<Outcome> TiledRun::cut() {
  if (!workers_.has_spares()) return Outcome::no_device;
  const std::optional<Tiling> ideal = choose_tiling(stage_, call_.tuning.tile_edge, unlimited);
  if (!ideal) {
    log::setback(log::on_the_cpu, "TILEBLAS_TILE=", *call_.tuning.tile_edge,
                 " is too small for a call of size ", stage_.size, "; unset it, or give at least ",
                 least_requested_edge);
    return Outcome::tiny_tiles;
  }
  if (ideal->program->moves_elements) workers_.features.push_back(Feature::elements);
  if (ideal->program->needs_solver) workers_.features.push_back(Feature::solver);
  Index budget = 0;
  for (const Index wanted :
       {useful_devices(*ideal->program, all_tasks(*ideal->program)), unlimited}) {
    workers_.fill(wanted);
    if (workers_.all.empty()) return workers_.shortage();
    budget = std::ranges::max(workers_.all, {}, &Worker::budget).budget;
    tiling_ = choose_tiling(stage_, call_.tuning.tile_edge, budget);
    if (ideal->program->must_fit &&
        (!tiling_ || budget < slots_to_reserve(*tiling_->program, {Task{}}, unlimited).general *
                                  tiling_->program->slot_bytes())) {
      return Outcome::no_memory;  // The CPU is the better choice, so there is nothing to warn of.
    }
    if (!tiling_) continue;
    choose_arithmetic();
    return std::nullopt;
  }
  const auto tell = [this](const auto&... shortage) {
    stage_.may_well_not_fit ? log::limit("no room on a device", shortage..., "; ", log::on_the_cpu)
                            : log::setback(log::on_the_cpu, shortage...);
  };
  tell("only ", budget,
       " bytes of device memory are free within TILEBLAS_MEMORY, and a call of size ", stage_.size,
       " wants at least ", least_budget(stage_, call_.tuning.tile_edge),
       "; raise the cap, or free some of the card's memory");
  return Outcome::no_memory;
}

void TiledRun::run_round(const Tasks& tasks) {
  const TileProgram& program = *tiling_->program;
  Index usable = std::ssize(workers_.all);
  if (is_one_chain(program, tasks)) {
    // Its tasks cannot be stolen, so a `host` device would hold every GPU up.
    const auto is_host = [this](const Worker& worker) { return pool_.spec(worker.id).is_host; };
    usable = std::ranges::count(workers_.all, is_host(workers_.all.front()), is_host);
  }
  const int count = static_cast<int>(std::min(usable, useful_devices(program, tasks)));
  const Index kept = tiling_->workspace_bytes() + program.solver_bytes();
  const std::span<const Worker> working = std::span(workers_.all).first(count);
  const std::vector<Tasks> shares = share_out(program, tasks, count);
  std::vector<ActiveDevice*> devices;
  for (int i = 0; i < count; ++i) {
    try {
      devices.push_back(&pool_.active(working[i].id));
      devices[i]->reserve({slots_to_reserve(program, shares[i], working[i].budget - kept),
                           program.slot_bytes(), program.deep_slot_bytes(),
                           tiling_->workspace_bytes(), program.solver_bytes()});
      if (program.is_in_place)
        devices[i]->reserve_result_buffers(result_buffers_for(program.slot_bytes()));
    } catch (const DeviceError& error) {
      return workers_.drop(i, error);
    }
  }
  std::vector<DevicePlan> plans(count);
  for (int i = 0; i < count; ++i) plans[i] = plan_for(i, working);

  std::optional<Round::Failure> failure;
  {
    Round round(*tiling_, call_.cpu_kernel, tasks, *ledger_, devices, std::move(plans), call_.kept);
    failure = round.run(call_.is_shut_down);
    prefers_the_cpu_ = round.acceptance() == TileProgram::Acceptance::prefer_the_cpu;
    for (int i = 0; i < count; ++i) pool_.record(working[i].id, round.stats(i));
    // Trying the links between several devices would overwrite a slot.
    for (Worker& worker : workers_.all) worker.cached.clear();
    if (count == 1 && !failure) workers_.all.front().cached = round.constant_tiles(0);
  }
  if (failure) recover(*failure);
}

void TiledRun::recover(const Round::Failure& failure) {
  const DeviceError error(failure.status);
  if (!failure.peer) return workers_.drop(failure.device, error);

  // A copy between devices fails alike whether the fault is in either of them or in the link.
  for (const int suspect : {*failure.peer, failure.device}) {
    const Status health = pool_.active(workers_.all[suspect].id).device().memory().status;
    if (!health.ok()) return workers_.drop(suspect, DeviceError(health));
  }
  pool_.break_link(workers_.all[*failure.peer].id, workers_.all[failure.device].id,
                   concat("failed in ", error.what()));
}

DevicePlan TiledRun::plan_for(int worker, std::span<const Worker> working) {
  const DevicePool::Id id = working[worker].id;
  DevicePlan plan{.slots = pool_.active(id).slots(),
                  .result_buffers = result_buffers_for(tiling_->program->slot_bytes()),
                  .cached = working[worker].cached};
  // Launched steps cannot be stolen, and each of the CPU's may take as long as a GPU's hundred.
  if (pool_.spec(id).is_host && !pool_.spec(working.front().id).is_host) plan.lane_depth = 1;
  for (int other = 0; call_.tuning.peer_copies && other < std::ssize(working); ++other) {
    if (pool_.has_link(working[other].id, id)) plan.peers.push_back(other);
  }
  return plan;
}

}  // namespace tileblas
