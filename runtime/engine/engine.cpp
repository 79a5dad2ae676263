#include "runtime/engine/engine.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/engine/cpu_finish.hpp"
#include "runtime/support/log.hpp"

namespace tileblas {

Engine::Engine(EngineConfig config)
    : config_(std::move(config)),
      conductor_("tileblas", {config_.idle_release, [this] { close_devices(); }}) {}

Outcome Engine::run(const Problem& problem) noexcept {
  if (empty_selection_ == selection_) return Outcome::no_device;
  Progress progress;
  Outcome outcome = Outcome::failed;
  try {
    outcome = conductor_.call([&] { return conduct(problem, progress); });
  } catch (const std::exception& error) {
    log::setback(concat("cannot use the devices: ", error.what()), "computing on the CPU");
  }
  if (outcome == Outcome::done) return outcome;
  config_.before_cpu();
  if (!progress.ledger || progress.ledger->untouched()) return outcome;

  try {
    finish_on_cpu(*progress.tiling->program, *progress.ledger, config_.cpu_kernel);
  } catch (const std::exception& error) {
    log::die(concat("cannot finish a half-written result on the CPU: ", error.what()));
  }
  return Outcome::done;
}

void Engine::find_devices() {
  conductor_.call([this] {
    if (!retired_) enrol_devices();
  });
}

void Engine::release() {
  conductor_.call([this] { close_devices(); });
}

void Engine::retune(std::optional<MemoryCap> memory, std::optional<Index> tile_edge,
                    bool peer_copies) {
  conductor_.post([=, this] {
    if (std::exchange(config_.memory, memory) != memory) {
      close_devices();  // They may hold more than the new cap.
      warned_of_memory_ = false;
    }
    config_.tile_edge = tile_edge;
    config_.peer_copies = peer_copies;
  });
}

void Engine::forget_devices() {
  ++selection_;
  conductor_.post([this] { close_devices(); });
}

void Engine::enrol_devices() {
  const int selection = selection_;
  if (enrolled_selection_ == selection) return;
  const std::vector<DeviceSpec> specs = config_.find_devices();
  roster_.enrol(specs);
  enrolled_selection_ = selection;
  if (specs.empty()) empty_selection_ = selection;
  conductor_.set_idle_delay(specs.empty() ? std::chrono::milliseconds() : config_.idle_release);
}

void Engine::close_devices() {
  is_warm_ = false;
  if (!retired_) roster_.close_all();
}

void Engine::retire() {
  retired_ = true;
  conductor_.flush();
}

Outcome Engine::conduct(const Problem& problem, Progress& progress) {
  if (retired_) return Outcome::retired;
  enrol_devices();
  Crew crew{.reserves = roster_.candidates()};
  progress.tiling = cut(problem, crew);
  if (retired_) return Outcome::retired;
  if (!progress.tiling) return crew.members.empty() ? Outcome::no_device : Outcome::no_memory;
  const TileProgram& program = *progress.tiling->program;
  log::info("cut into ", program.task_rows(), " x ", program.task_cols(), " tiles of edge ",
            progress.tiling->edge);

  // Every round either finishes, or costs the crew a member or a link.
  Ledger& ledger = progress.ledger.emplace(program);
  for (Tasks tasks = all_tasks(program); !tasks.empty(); tasks = ledger.unfinished()) {
    recruit(crew, useful_devices(program, tasks), min_slots * program.slot_bytes());
    if (retired_) return Outcome::retired;
    if (crew.members.empty()) return Outcome::failed;
    run_round(program, tasks, ledger, crew);
  }
  is_warm_ = true;
  return Outcome::done;
}

// The tiles suit the roomiest member, so that one full card does not shrink them for all.
std::optional<Tiling> Engine::cut(const Problem& problem, Crew& crew) {
  if (crew.reserves.empty()) return std::nullopt;
  constexpr Index unlimited = std::numeric_limits<Index>::max();
  const Tiling ideal = choose_tiling(problem, config_.tile_edge, unlimited).value();
  Index budget = 0;
  for (const Index wanted :
       {useful_devices(*ideal.program, all_tasks(*ideal.program)), unlimited}) {
    recruit(crew, wanted, 0);
    if (crew.members.empty()) return std::nullopt;
    budget = std::ranges::max(crew.members, {}, &Member::budget).budget;
    if (auto tiling = choose_tiling(problem, config_.tile_edge, budget)) return tiling;
  }
  if (!std::exchange(warned_of_memory_, true)) {
    log::setback(
        concat("only ", budget, " bytes of device memory are free within TILEBLAS_MEMORY, ",
               "too few for any useful tile"),
        "computing on the CPU");
  }
  return std::nullopt;
}

void Engine::recruit(Crew& crew, Index wanted, Index least_budget) {
  while (true) {
    std::erase_if(crew.members, [=](Member member) { return member.budget < least_budget; });
    if (std::ssize(crew.members) >= wanted || crew.reserves.empty() || retired_) return;
    const Roster::Id id = crew.reserves.front();
    crew.reserves.erase(crew.reserves.begin());
    try {
      const MemoryCap cap = config_.memory.value_or(roster_.spec(id).default_cap);
      crew.members.push_back({id, roster_.station(id).budget(cap)});
    } catch (const DeviceError& error) {
      roster_.fail(id, error);
    }
  }
}

void Engine::run_round(const TileProgram& program, const Tasks& tasks, Ledger& ledger, Crew& crew) {
  const int count =
      static_cast<int>(std::min(std::ssize(crew.members), useful_devices(program, tasks)));
  const std::span<const Member> working = std::span(crew.members).first(count);
  const std::vector<Tasks> shares = share_out(program, tasks, count);
  std::vector<Station*> stations;
  for (int i = 0; i < count; ++i) {
    try {
      stations.push_back(&roster_.station(working[i].id));
      stations[i]->reserve(slots_to_reserve(program, shares[i], working[i].budget),
                           program.slot_bytes());
      if (program.is_in_place()) stations[i]->reserve_docks();
    } catch (const DeviceError& error) {
      return dismiss(crew, i, error);
    }
  }
  std::vector<DevicePlan> plans(count);
  for (int i = 0; i < count; ++i) plans[i] = plan_for(i, working);

  std::optional<Round::Failure> failure;
  {
    Round round(program, tasks, ledger, stations, std::move(plans));
    failure = round.run(retired_);
    for (int i = 0; i < count; ++i) roster_.record(working[i].id, round.stats(i));
  }
  if (failure) recover(crew, *failure);
}

void Engine::recover(Crew& crew, const Round::Failure& failure) {
  const DeviceError error(failure.status);
  const auto* fetch = std::get_if<Fetch>(&failure.command);
  if (fetch == nullptr || !fetch->peer) return dismiss(crew, device_of(failure.command), error);

  // A copy between devices fails alike whether the fault is in either of them or in the link.
  for (const int suspect : {fetch->peer->device, fetch->device}) {
    const Status health = roster_.station(crew.members[suspect].id).device().memory().status;
    if (!health.ok()) return dismiss(crew, suspect, DeviceError(health));
  }
  roster_.break_link(crew.members[fetch->peer->device].id, crew.members[fetch->device].id,
                     concat("failed in ", error.what()));
}

void Engine::dismiss(Crew& crew, int member, const DeviceError& error) {
  is_warm_ = false;
  roster_.fail(crew.members[member].id, error);
  crew.members.erase(crew.members.begin() + member);
}

DevicePlan Engine::plan_for(int member, std::span<const Member> working) {
  const Roster::Id id = working[member].id;
  DevicePlan plan{.slots = roster_.station(id).slots()};
  // Launched steps cannot be stolen, and each of the CPU's may take as long as a GPU's hundred.
  if (roster_.spec(id).is_host && !roster_.spec(working.front().id).is_host) plan.lane_depth = 1;
  for (int other = 0; config_.peer_copies && other < std::ssize(working); ++other) {
    if (roster_.has_link(working[other].id, id)) plan.peers.push_back(other);
  }
  return plan;
}

}  // namespace tileblas
