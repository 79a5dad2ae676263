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
    if (!is_shut_down_) enrol_devices();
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
  pool_.select(specs);
  enrolled_selection_ = selection;
  if (specs.empty()) empty_selection_ = selection;
  conductor_.set_idle_delay(specs.empty() ? std::chrono::milliseconds() : config_.idle_release);
}

void Engine::close_devices() {
  is_warm_ = false;
  if (!is_shut_down_) pool_.close_all();
}

void Engine::shut_down() {
  is_shut_down_ = true;
  conductor_.flush();
}

Outcome Engine::conduct(const Problem& problem, Progress& progress) {
  if (is_shut_down_) return Outcome::shut_down;
  enrol_devices();
  Crew crew{.reserves = pool_.candidates()};
  progress.tiling = cut(problem, crew);
  if (is_shut_down_) return Outcome::shut_down;
  if (!progress.tiling) return crew.members.empty() ? Outcome::no_device : Outcome::no_memory;
  const TileProgram& program = *progress.tiling->program;
  log::info("cut into ", program.task_rows(), " x ", program.task_cols(), " tiles of edge ",
            progress.tiling->edge);

  // Every round either finishes, or costs the crew a member or a link.
  Ledger& ledger = progress.ledger.emplace(program);
  for (Tasks tasks = all_tasks(program); !tasks.empty(); tasks = ledger.unfinished()) {
    recruit(crew, useful_devices(program, tasks), min_slots * program.slot_bytes());
    if (is_shut_down_) return Outcome::shut_down;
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
    if (std::ssize(crew.members) >= wanted || crew.reserves.empty() || is_shut_down_) return;
    const DevicePool::Id id = crew.reserves.front();
    crew.reserves.erase(crew.reserves.begin());
    try {
      const MemoryCap cap = config_.memory.value_or(pool_.spec(id).default_cap);
      crew.members.push_back({id, pool_.activate(id).budget(cap)});
    } catch (const DeviceError& error) {
      pool_.fail(id, error);
    }
  }
}

void Engine::run_round(const TileProgram& program, const Tasks& tasks, Ledger& ledger, Crew& crew) {
  const int count =
      static_cast<int>(std::min(std::ssize(crew.members), useful_devices(program, tasks)));
  const std::span<const Member> working = std::span(crew.members).first(count);
  const std::vector<Tasks> shares = share_out(program, tasks, count);
  std::vector<ActiveDevice*> devices;
  for (int i = 0; i < count; ++i) {
    try {
      devices.push_back(&pool_.activate(working[i].id));
      devices[i]->reserve(slots_to_reserve(program, shares[i], working[i].budget),
                          program.slot_bytes());
      if (program.is_in_place()) devices[i]->reserve_result_buffers();
    } catch (const DeviceError& error) {
      return dismiss(crew, i, error);
    }
  }
  std::vector<DevicePlan> plans(count);
  for (int i = 0; i < count; ++i) plans[i] = plan_for(i, working);

  std::optional<Round::Failure> failure;
  {
    Round round(program, tasks, ledger, devices, std::move(plans));
    failure = round.run(is_shut_down_);
    for (int i = 0; i < count; ++i) pool_.record(working[i].id, round.stats(i));
  }
  if (failure) recover(crew, *failure);
}

void Engine::recover(Crew& crew, const Round::Failure& failure) {
  const DeviceError error(failure.status);
  const auto* fetch = std::get_if<Fetch>(&failure.command);
  if (fetch == nullptr || !fetch->peer) return dismiss(crew, device_of(failure.command), error);

  // A copy between devices fails alike whether the fault is in either of them or in the link.
  for (const int suspect : {fetch->peer->device, fetch->device}) {
    const Status health = pool_.activate(crew.members[suspect].id).device().memory().status;
    if (!health.ok()) return dismiss(crew, suspect, DeviceError(health));
  }
  pool_.break_link(crew.members[fetch->peer->device].id, crew.members[fetch->device].id,
                   concat("failed in ", error.what()));
}

void Engine::dismiss(Crew& crew, int member, const DeviceError& error) {
  is_warm_ = false;
  pool_.fail(crew.members[member].id, error);
  crew.members.erase(crew.members.begin() + member);
}

DevicePlan Engine::plan_for(int member, std::span<const Member> working) {
  const DevicePool::Id id = working[member].id;
  DevicePlan plan{.slots = pool_.activate(id).slots()};
  // Launched steps cannot be stolen, and each of the CPU's may take as long as a GPU's hundred.
  if (pool_.spec(id).is_host && !pool_.spec(working.front().id).is_host) plan.lane_depth = 1;
  for (int other = 0; config_.peer_copies && other < std::ssize(working); ++other) {
    if (pool_.has_link(working[other].id, id)) plan.peers.push_back(other);
  }
  return plan;
}

}  // namespace tileblas
