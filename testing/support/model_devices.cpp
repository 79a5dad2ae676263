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
  for (const DevicePlan& plan : plans) {
    slots_.emplace_back(plan.slots.total());
    for (const auto& [slot, input] : plan.cached) {
      slots_.back().at(slot) = {.content = SlotState::input,
                                .tile = input.tile,
                                .arrived = places_of(input.part),
                                .has_notes = true};
    }
  }
  for (const Task task : all_tasks(program)) outputs_[program.output(task).tile.data] = {task};
  for (const Task task : tasks) host_tile(program.output(task).tile)->phase = HostTile::old;
}

void ModelDevices::SlotState::end_use(Places places) {
  const auto use = std::ranges::find(uses, places);
  require(use != uses.end(), "a slot was reused while in use");
  uses.erase(use);
}

ModelDevices::Places ModelDevices::places_of(Range part) {
  require(part.first >= 0 && part.size() > 0, "a part is empty");
  Places places;
  for (Index place = part.first; place < part.end; ++place) places.set(place);
  return places;
}

ModelDevices::Places ModelDevices::target_of(const Fetch& fetch) {
  return places_of(fetch.piece ? Range{fetch.piece->number, fetch.piece->number + 1} : fetch.part);
}

ModelDevices::HostTile* ModelDevices::host_tile(ConstMatrix tile) {
  const auto found = outputs_.find(tile.data);
  return found != outputs_.end() ? &found->second : nullptr;
}

bool ModelDevices::holds(Place place, Input input) const {
  const SlotState& slot = slots_.at(place.device).at(place.slot);
  if (slot.content != SlotState::accumulator) {
    return slot.content == SlotState::input && slot.tile == input.tile && slot.has_notes &&
           (slot.is_packed || !program_.is_deep(input.tile)) &&
           (places_of(input.part) & ~slot.arrived).none();
  }
  return slot.steps_done == program_.step_count(slot.task) &&
         program_.result(slot.task) == input.tile;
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
    if (const auto* fetch = std::get_if<Fetch>(&command); fetch != nullptr && !fetch->piece) {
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
  require(state.uses.empty(), "a slot was reused while in use");
  return state = {};
}

// A slot's first fetch may wait for its source, so one that extends the slot can start before it.
void ModelDevices::start(const Fetch& fetch) {
  const Places part = target_of(fetch);
  const TileId id = fetch.piece ? fetch.piece->tile : fetch.tile;
  require(program_.is_deep(id) == (fetch.slot >= plans_[fetch.device].slots.general),
          "a tile has the wrong kind of slot");
  SlotState& target = at(fetch.device, fetch.slot);
  if (target.content != SlotState::input || target.tile != id ||
      (fetch.piece && fetch.piece->number == 0))
    overwrite(fetch.device, fetch.slot) = {.content = SlotState::input, .tile = id};
  require(std::ranges::none_of(target.uses, [&](Places use) { return (use & part).any(); }),
          "a part was fetched while in use");
  target.uses.push_back(part);
  target.arrived &= ~part;
  target.has_notes &= !fetch.is_first;
  target.is_packed = false;
  extensions_ += fetch.is_first ? 0 : 1;
  fingerprint_ += fetch.tile * fetch.slot;
  read_source(fetch);
}

void ModelDevices::read_source(const Fetch& fetch) {
  HostTile* tile = host_tile(program_.input(fetch.tile).matrix);
  const bool wants_result = tile != nullptr && program_.result(tile->task) == fetch.tile;
  require(program_.input(fetch.tile).producer ==
              (wants_result ? std::optional(tile->task) : std::nullopt),
          "a tile's producer does not have it as its result");
  if (!fetch.peer) {
    ++host_fetches_;
    if (tile == nullptr) return;
    require(tile->phase == (wants_result ? HostTile::written : HostTile::old),
            "the host holds the wrong version of a tile");
    ++tile->readers;
    return;
  }
  ++peer_fetches_;
  require(std::ranges::count(plans_[fetch.device].peers, fetch.peer->device) == 1 ||
              (fetch.piece && fetch.peer->device == fetch.device),
          "no such link");
  require(holds(*fetch.peer, {fetch.tile, fetch.part}), "a peer lacks the tile");
  at(fetch.peer->device, fetch.peer->slot).uses.push_back(places_of(fetch.part));
}

void ModelDevices::finish(const Fetch& fetch) {
  const Places part = target_of(fetch);
  SlotState& target = at(fetch.device, fetch.slot);
  target.end_use(part);
  target.arrived |= part;
  target.has_notes |= fetch.is_first || fetch.piece;
  if (fetch.peer) {
    at(fetch.peer->device, fetch.peer->slot).end_use(places_of(fetch.part));
  } else if (HostTile* tile = host_tile(program_.input(fetch.tile).matrix)) {
    --tile->readers;
  }
}

void ModelDevices::start(const Pack& pack) {
  SlotState& slot = at(pack.device, pack.slot);
  const std::size_t pieces =
      std::max<std::size_t>(program_.outline(pack.tile).pieces.all().size(), 1);
  require(program_.is_deep(pack.tile) && slot.tile == pack.tile && slot.arrived.count() == pieces &&
              !slot.is_packed,
          "a tile was packed before it arrived, or twice");
  slot.uses.push_back(~Places());
}

void ModelDevices::finish(const Pack& pack) {
  at(pack.device, pack.slot).end_use(~Places());
  at(pack.device, pack.slot).is_packed = true;
}

void ModelDevices::start(const Compute& compute) {
  require(program_.step(compute.task, compute.step).is_urgent
              ? compute.lane == urgent_lane
              : compute.lane < std::min(program_.lanes, urgent_lane),
          "a step is on the wrong lane");
  const Inputs inputs = program_.step(compute.task, compute.step).inputs;
  for (int i = 0; i < inputs_per_step; ++i) {
    require(holds({compute.device, compute.inputs[i]}, inputs[i]),
            "a part was used before it arrived, after its eviction, or unfinished");
    at(compute.device, compute.inputs[i]).uses.push_back(places_of(inputs[i].part));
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
  require(sum.uses.empty() || sum.lane == compute.lane, "two lanes raced for an accumulator");
  sum.uses.push_back(~Places());
  sum.lane = compute.lane;
}

void ModelDevices::finish(const Compute& compute) {
  const Inputs inputs = program_.step(compute.task, compute.step).inputs;
  for (int i = 0; i < inputs_per_step; ++i)
    at(compute.device, compute.inputs[i]).end_use(places_of(inputs[i].part));
  at(compute.device, compute.accumulator).end_use(~Places());
  ++at(compute.device, compute.accumulator).steps_done;
}

void ModelDevices::read_sum(Place place, Task task) {
  SlotState& sum = at(place.device, place.slot);
  require(sum.content == SlotState::accumulator && sum.task == task &&
              sum.steps_done == program_.step_count(task),
          "an unfinished tile left its device");
  sum.uses.push_back(~Places());
}

void ModelDevices::start(const Download& download) {
  require(program_.is_in_place, "a result that is not in place took a result buffer");
  read_sum({download.device, download.accumulator}, download.task);
  require(download.result_buffer >= 0 &&
              download.result_buffer < plans_[download.device].result_buffers,
          "no such result buffer");
  require(taken_result_buffers_.insert({{download.device, download.result_buffer}, {download.task}})
              .second,
          "a result buffer was in use");
}

void ModelDevices::finish(const Download& download) {
  at(download.device, download.accumulator).end_use(~Places());
  taken_result_buffers_.at({download.device, download.result_buffer}).is_full = true;
}

void ModelDevices::start(const Commit& commit) {
  read_sum({commit.device, commit.accumulator}, commit.task);
  HostTile& tile = *host_tile(program_.output(commit.task).tile);
  require(tile.phase == HostTile::old && tile.readers == 0,
          "a tile was written twice, or while read");
  tile.phase = HostTile::being_written;
  if (!program_.is_in_place) return;
  const auto buffer = taken_result_buffers_.find({commit.device, commit.result_buffer});
  require(buffer != taken_result_buffers_.end() && buffer->second.task == commit.task &&
              buffer->second.is_full,
          "a result was written before all of it had come down");
  const Task above{commit.task.row - 1, commit.task.col};
  require(above.row < 0 || host_tile(program_.output(above).tile)->phase == HostTile::written,
          "a chain was committed out of order");
}

void ModelDevices::finish(const Commit& commit) {
  at(commit.device, commit.accumulator).end_use(~Places());
  host_tile(program_.output(commit.task).tile)->phase = HostTile::written;
  taken_result_buffers_.erase({commit.device, commit.result_buffer});
  commits_.push_back(commit.task);
}

}  // namespace tileblas::test
