#include "testing/support/model_devices.hpp"

#include <algorithm>
#include <stdexcept>

namespace tileblas::test {
namespace {

void require(bool condition, const char* violation) {
  if (!condition) throw std::logic_error(violation);
}

}  // namespace

ModelDevices::ModelDevices(const TileProgram& program, const Tasks& tasks,
                           const std::vector<DevicePlan>& plans)
    : program_(program), plans_(plans) {
  for (const DevicePlan& plan : plans) slots_.emplace_back(plan.slots);
  for (const Task task : all_tasks(program)) outputs_[program.output(task).tile.data] = {task};
  for (const Task task : tasks) host_tile(program.output(task).tile)->stage = HostTile::old;
}

ModelDevices::HostTile* ModelDevices::host_tile(ConstMatrix tile) {
  const auto found = outputs_.find(tile.data);
  return found != outputs_.end() ? &found->second : nullptr;
}

bool ModelDevices::holds(const SlotState& slot, TileId tile) const {
  if (slot.content != SlotState::accumulator) {
    return slot.content == SlotState::input && slot.tile == tile;
  }
  return slot.steps_done == program_.step_count(slot.task) && program_.result(slot.task) == tile;
}

void ModelDevices::drive(Scheduler& scheduler, Random& random, int slow) {
  while (!scheduler.finished()) {
    for (const Command& command : scheduler.issue()) {
      std::visit([this](const auto& order) { start(order); }, command);
      in_flight_.push_back(command);
      fingerprint_ = fingerprint_ * 31 + command.index() + device_of(command);
    }
    require(!in_flight_.empty(), "deadlock");
    require_enough_fences();
    for (int batch = pick(random, 1, 3); batch > 0 && !in_flight_.empty(); --batch) {
      const Command command = take_any(random, slow);
      std::visit([this](const auto& order) { finish(order); }, command);
      scheduler.complete(command);
    }
  }
}

void ModelDevices::require_enough_fences() const {
  std::vector<int> fetches(plans_.size());
  std::vector<std::array<int, compute_lanes>> kernels(plans_.size());
  for (const Command& command : in_flight_) {
    const int device = device_of(command);
    if (std::holds_alternative<Fetch>(command)) {
      require(++fetches[device] <= max_fetches_in_flight, "too many fetches in flight");
    } else if (const auto* compute = std::get_if<Compute>(&command)) {
      require(++kernels[device].at(compute->lane) <= plans_[device].lane_depth,
              "a lane is overfull");
    }
  }
}

Command ModelDevices::take_any(Random& random, int slow) {
  const auto any = [&] {
    return in_flight_.begin() + pick(random, 0, static_cast<int>(in_flight_.size()) - 1);
  };
  auto chosen = any();
  for (int retry = 0; retry < 8 && device_of(*chosen) == slow; ++retry) chosen = any();
  if (const auto* kernel = std::get_if<Compute>(&*chosen)) {
    chosen = std::ranges::find_if(in_flight_, [kernel](const Command& command) {
      const auto* earlier = std::get_if<Compute>(&command);
      return earlier != nullptr && earlier->device == kernel->device &&
             earlier->lane == kernel->lane;
    });
  }
  const Command command = *chosen;
  in_flight_.erase(chosen);
  return command;
}

ModelDevices::SlotState& ModelDevices::overwrite(int device, Slot slot) {
  SlotState& state = at(device, slot);
  require(state.users == 0, "a slot was reused while in use");
  return state = {};
}

void ModelDevices::start(const Fetch& fetch) {
  overwrite(fetch.device, fetch.slot) = {
      .content = SlotState::arriving, .tile = fetch.tile, .users = 1};
  fingerprint_ += fetch.tile * fetch.slot;
  if (!fetch.peer) {
    ++host_fetches_;
    if (HostTile* tile = host_tile(program_.input(fetch.tile))) {
      const bool wants_result = program_.result(tile->task) == fetch.tile;
      require(tile->stage == (wants_result ? HostTile::written : HostTile::old),
              "the host holds the wrong version of a tile");
      ++tile->readers;
    }
    return;
  }
  require(std::ranges::count(plans_[fetch.device].peers, fetch.peer->device) == 1, "no such link");
  SlotState& source = at(fetch.peer->device, fetch.peer->slot);
  require(holds(source, fetch.tile), "a peer lacks the tile");
  ++source.users;
}

void ModelDevices::finish(const Fetch& fetch) {
  at(fetch.device, fetch.slot).content = SlotState::input;
  --at(fetch.device, fetch.slot).users;
  if (fetch.peer) {
    --at(fetch.peer->device, fetch.peer->slot).users;
  } else if (HostTile* tile = host_tile(program_.input(fetch.tile))) {
    --tile->readers;
  }
}

void ModelDevices::start(const Compute& compute) {
  const Step step = program_.step(compute.task, compute.step);
  for (int i = 0; i < inputs_per_step; ++i) {
    SlotState& input = at(compute.device, compute.inputs[i]);
    require(input.content != SlotState::arriving, "a tile was used before it arrived");
    require(holds(input, step.inputs[i]), "a tile was used after its eviction, or unfinished");
    ++input.users;
  }
  if (compute.step == 0) {
    ++starts_;
    overwrite(compute.device, compute.accumulator) = {.content = SlotState::accumulator,
                                                      .task = compute.task};
  }
  SlotState& sum = at(compute.device, compute.accumulator);
  require(sum.content == SlotState::accumulator && sum.task == compute.task,
          "an accumulator was lost");
  require(sum.steps_started++ == compute.step, "steps ran out of order");
  require(sum.users++ == 0 || sum.lane == compute.lane, "two lanes raced for an accumulator");
  sum.lane = compute.lane;
}

void ModelDevices::finish(const Compute& compute) {
  for (const Slot input : compute.inputs) --at(compute.device, input).users;
  --at(compute.device, compute.accumulator).users;
  ++at(compute.device, compute.accumulator).steps_done;
}

void ModelDevices::start(const Commit& commit) {
  SlotState& sum = at(commit.device, commit.accumulator);
  require(sum.content == SlotState::accumulator && sum.task == commit.task &&
              sum.steps_done == program_.step_count(commit.task),
          "an unfinished tile was committed");
  ++sum.users;

  HostTile& tile = *host_tile(program_.output(commit.task).tile);
  require(tile.stage == HostTile::old && tile.readers == 0,
          "a tile was written twice, or while read");
  tile.stage = HostTile::being_written;
  if (!program_.is_in_place()) return;
  require(commit.result_buffer < result_buffer_count &&
              taken_result_buffers_.emplace(commit.device, commit.result_buffer).second,
          "a result buffer was in use");
  const Task above{commit.task.row - 1, commit.task.col};
  require(above.row < 0 || host_tile(program_.output(above).tile)->stage == HostTile::written,
          "a chain was committed out of order");
}

void ModelDevices::finish(const Commit& commit) {
  --at(commit.device, commit.accumulator).users;
  host_tile(program_.output(commit.task).tile)->stage = HostTile::written;
  taken_result_buffers_.erase({commit.device, commit.result_buffer});
  commits_.push_back(commit.task);
}

}  // namespace tileblas::test
