#include "runtime/schedule/pipeline.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace tileblas {

using Progress = CommitOrder::Progress;

Pipeline::Pipeline(const TileProgram& program, CommitOrder& order, int device,
                   const DevicePlan& plan, const Tasks& share)
    : program_(program),
      order_(order),
      device_(device),
      lane_depth_(plan.lane_depth),
      cache_(plan.slots, program.input_count),
      slots_(plan.slots.total()),
      free_result_buffers_(plan.result_buffers),
      spare_end_(std::ssize(share)) {
  std::iota(free_result_buffers_.begin(), free_result_buffers_.end(), 0);
  for (const auto& [slot, input] : plan.cached) {
    cache_.acquire(slot);
    cache_.label(slot, input.tile);
    cache_.release(slot);
    slots_[slot].held = input.part;
  }
  take_on(share);
}

void Pipeline::take_on(const Tasks& tasks) {
  const Slots slots = cache_.slots();
  for (const Tasks& block : cut_into_blocks(program_, tasks, slots)) {
    const LayerOrder order = layer_order(program_, block, slots);
    for (const Task task : block) {
      if (program_.is_in_place) chains_[task.col].push_back(std::ssize(jobs_));
      jobs_.push_back({.task = task,
                       .block = blocks_,
                       .order = order,
                       .step_work = step_work(program_, task),
                       .steps = program_.step_count(task)});
    }
    work_left_ += work_of(program_, block);
    ++blocks_;
    has_changed_ = true;
  }
}

void Pipeline::issue(std::vector<Command>& commands) {
  commands.insert(commands.end(), packs_.begin(), packs_.end());
  packs_.clear();
  if (std::exchange(has_changed_, false)) {
    while (admit_next(commands)) {
    }
    // Level by level, so that the lanes get different tasks and stay evenly loaded.
    for (int level = 0; level < lane_depth_; ++level) {
      if (program_.has_urgent_steps && lane_load_[urgent_lane] == level)
        launch_next(urgent_lane, commands);
      for (int lane = 0; lane < program_.lanes; ++lane) {
        if (lane_load_[lane] == level) launch_next(lane, commands);
      }
    }
  }
  start_commits(commands);  // They may have waited for another device.
}

void Pipeline::complete(const Fetch& fetch) {
  if (fetch.piece && --slots_[fetch.slot].pieces_left > 0) return;
  const TileId tile = fetch.piece ? fetch.piece->tile : fetch.tile;
  program_.is_deep(tile) ? packs_.push_back({device_, tile, fetch.slot}) : arrive(fetch.slot);
}

void Pipeline::arrive(Slot slot) {
  if (!std::exchange(slots_[slot].is_gathered, false)) --fetches_in_flight_;
  --slots_[slot].fetches;
  wake_readers(slot);
  take_back(slot);
}

void Pipeline::complete(const Compute& compute) {
  --lane_load_[compute.lane];
  for (const Slot input : compute.inputs) take_back(input);
  const JobId id = slots_[compute.accumulator].accumulating;
  Job& job = jobs_[id];
  work_done_ += job.step_work;
  work_left_ -= job.step_work;
  if (++job.finished == job.steps) {
    slots_[job.accumulator].is_being_computed = false;
    wake_readers(job.accumulator);
  }
  finish_if_done(id);
}

void Pipeline::complete(const Download& download) {
  downloaded_.insert(slots_[download.accumulator].accumulating);
}

void Pipeline::complete(const Commit& commit) {
  order_.set(commit.task, Progress::committed);
  take_back(commit.accumulator);
  if (!program_.is_in_place) return;
  free_result_buffers_.push_back(commit.result_buffer);
  chains_[commit.task.col].pop_front();
}

std::vector<CachedTile> Pipeline::constant_tiles() const {
  std::vector<CachedTile> tiles;
  for (Slot slot = 0; slot < std::ssize(slots_); ++slot) {
    const std::optional<TileId> tile = cache_.tile_in(slot);
    if (tile && program_.input(*tile).readers == Readers::every_pass)
      tiles.push_back({slot, {*tile, slots_[slot].held}});
  }
  return tiles;
}

std::optional<Slot> Pipeline::find(Input input) const {
  const std::optional<Slot> slot = cache_.find(input.tile);
  return slot && slots_[*slot].held.covers(input.part) ? slot : std::nullopt;
}

void Pipeline::take_back(Slot slot) {
  const std::optional<TileId> tile = cache_.tile_in(slot);
  cache_.release(slot, /*keep=*/tile && program_.input(*tile).readers != Readers::one_task);
  has_changed_ = true;
}

void Pipeline::wake_readers(Slot slot) {
  if (is_arriving(slot)) return;
  for (const JobId id : slots_[slot].waiting) await_inputs(id);
  slots_[slot].waiting.clear();
}

void Pipeline::finish_if_done(JobId id) {
  const Job& job = jobs_[id];
  if (job.finished < job.steps) return;
  job.given_up ? take_back(job.accumulator) : void(computed_.insert(id));
}

// A result takes a buffer only once the one before it has, so the earliest never lacks one.
void Pipeline::start_commits(std::vector<Command>& commands) {
  for (auto id = computed_.begin(); id != computed_.end();) {
    Job& job = jobs_[*id];
    if (!program_.is_in_place) {
      commands.emplace_back(Commit{device_, job.task, job.accumulator});
    } else if (free_result_buffers_.empty()) {
      break;
    } else if (order_.before(job.task) == Progress::on_device) {
      ++id;
      continue;
    } else {
      job.result_buffer = free_result_buffers_.back();
      free_result_buffers_.pop_back();
      commands.emplace_back(Download{device_, job.task, job.accumulator, job.result_buffer});
    }
    order_.set(job.task, Progress::leaving);
    id = computed_.erase(id);
  }
  std::erase_if(downloaded_, [&](JobId id) {
    const Job& job = jobs_[id];
    const bool is_due = order_.before(job.task) == Progress::committed;
    if (is_due)
      commands.emplace_back(Commit{device_, job.task, job.accumulator, job.result_buffer});
    return is_due;
  });
}

/// Visits the slots that are held for the steps that a job has admitted but not launched.
template <class Visit>
void Pipeline::for_each_input_ahead(const Job& job, Visit visit) const {
  for (Index index = job.launched; index < job.admitted; ++index) {
    for (const Input input : program_.step(job.task, index).inputs)
      visit(cache_.find(input.tile).value());
  }
}

std::deque<JobId> Pipeline::spare_jobs() {
  const auto will_finish = [this](JobId id) { return jobs_[id].launched == jobs_[id].steps; };
  while (spare_end_ > 0 && will_finish(spare_end_ - 1)) --spare_end_;
  if (spare_end_ == 0) return {};
  if (!program_.is_in_place) return {spare_end_ - 1};

  // A chain moves only while this device neither writes nor reads its tiles on the host.
  const std::deque<JobId>& chain = chains_[jobs_[spare_end_ - 1].task.col];
  bool is_busy = will_finish(chain.front());
  const bool may_be_fetching = fetches_in_flight_ > 0 || program_.is_deep();
  for (auto id = chain.begin(); id != chain.end() && !is_busy && may_be_fetching; ++id) {
    for_each_input_ahead(jobs_[*id], [&](Slot slot) { is_busy |= slots_[slot].fetches > 0; });
  }
  return is_busy ? std::deque<JobId>{} : chain;
}

Tasks Pipeline::spare_tasks() {
  Tasks tasks;
  for (const JobId id : spare_jobs()) tasks.push_back(jobs_[id].task);
  return tasks;
}

void Pipeline::give_up_spare_tasks() {
  const std::deque<JobId> spare = spare_jobs();
  // The readers of a result go before the job that makes it.
  std::for_each(spare.rbegin(), spare.rend(), [this](JobId id) { give_up(id); });
  chains_.erase(jobs_[spare.front()].task.col);
}

void Pipeline::give_up(JobId id) {
  Job& job = jobs_[id];
  if (job.admitted < job.steps) admitting_.erase(admission_priority(id));
  if (job.launched < job.admitted) ready_.erase(launch_priority(id));
  computed_.erase(id);  // TRMM's tasks can finish before those above them.
  for_each_input_ahead(job, [&](Slot slot) {
    std::erase(slots_[slot].waiting, id);
    take_back(slot);
  });
  work_left_ -= job.step_work * static_cast<double>(job.steps - job.launched);

  // The steps in flight cannot be recalled, so the job now ends with them.
  const bool has_accumulator = job.admitted > 0;
  job.given_up = true;
  job.steps = job.admitted = job.launched;
  has_changed_ = true;
  if (!has_accumulator) return;
  cache_.forget(job.accumulator);
  slots_[job.accumulator].is_being_computed = false;
  finish_if_done(id);
}

Priority Pipeline::admission_priority(JobId id) const {
  const Job& job = jobs_[id];
  return {job.block, job.order.turn_of(program_.step(job.task, job.admitted).layer), id};
}

// The oldest layer goes first, which frees slots for prefetch soonest.
Priority Pipeline::launch_priority(JobId id) const {
  const Job& job = jobs_[id];
  const bool runs_to_end = job.admitted == job.steps && job.order.finishes_tasks_early;
  return {job.block,
          runs_to_end ? -1 : program_.step(job.task, job.launched).layer / job.order.window, id};
}

bool Pipeline::has_room_for(const Job& job, const Inputs& inputs) const {
  Slots slots{job.admitted == 0 ? 1 : 0};
  int fetches = fetches_in_flight_;
  for (const auto& [tile, part] : inputs) {
    const auto slot = cache_.find(tile);
    if (!slot || !cache_.is_in_use(*slot)) ++(program_.is_deep(tile) ? slots.deep : slots.general);
    if (!slot || part.first < slots_[*slot].held.first) ++fetches;
    if (slot && part.end > slots_[*slot].held.end) ++fetches;
  }
  return cache_.has_room_for(slots) && fetches <= max_fetches_in_flight;
}

bool Pipeline::admit_next(std::vector<Command>& commands) {
  while (admitting_.empty()) {
    if (has_admitted_all()) return false;
    const Index block = jobs_[next_unopened_].block;
    for (; next_unopened_ < std::ssize(jobs_) && jobs_[next_unopened_].block == block;
         ++next_unopened_) {
      if (!jobs_[next_unopened_].given_up) admitting_.insert(admission_priority(next_unopened_));
    }
  }

  const JobId id = admitting_.begin()->job;
  Job& job = jobs_[id];
  const Inputs inputs = program_.step(job.task, job.admitted).inputs;
  if (!has_room_for(job, inputs)) return false;

  const std::size_t earlier = commands.size();
  acquire_inputs(inputs, commands);
  if (job.admitted == 0) {
    job.accumulator = cache_.claim();
    slots_[job.accumulator].accumulating = id;
  }
  if (program_.is_deep()) hold_pieces(std::span(commands).subspan(earlier));

  const Priority old_priority = launch_priority(id);
  const bool had_caught_up = job.launched == job.admitted++;
  if (had_caught_up) {
    await_inputs(id);
  } else if (job.admitted == job.steps && ready_.erase(old_priority)) {
    ready_.insert(launch_priority(id));
  }

  admitting_.erase(admitting_.begin());
  if (job.admitted < job.steps) {
    admitting_.insert(admission_priority(id));
  } else if (const std::optional<TileId> result = program_.result(job.task)) {
    cache_.label(job.accumulator, *result);
    slots_[job.accumulator].held = {0, std::numeric_limits<Index>::max()};
    slots_[job.accumulator].is_being_computed = true;
  }
  return true;
}

void Pipeline::acquire_inputs(const Inputs& inputs, std::vector<Command>& commands) {
  // Hits are acquired first, so that a miss cannot evict them.
  Inputs sorted = inputs;
  std::partition(sorted.begin(), sorted.end(),
                 [this](Input input) { return cache_.find(input.tile).has_value(); });
  for (const auto& [tile, part] : sorted) {
    const std::optional<Slot> found = cache_.find(tile);
    if (!found) {
      const Slot slot = cache_.claim_for(tile, program_.is_deep(tile));
      slots_[slot].held = part;
      if (!gather(slot, tile, commands)) fetch(slot, {tile, part}, /*is_first=*/true, commands);
      continue;
    }
    cache_.acquire(*found);
    Range& held = slots_[*found].held;
    if (held.covers(part)) ++hits_;
    if (part.first < held.first)
      fetch(*found, {tile, {part.first, held.first}}, /*is_first=*/false, commands);
    if (part.end > held.end)
      fetch(*found, {tile, {held.end, part.end}}, /*is_first=*/false, commands);
    held = {std::min(held.first, part.first), std::max(held.end, part.end)};
  }
}

void Pipeline::fetch(Slot slot, Input input, bool is_first, std::vector<Command>& commands) {
  cache_.acquire(slot);  // For the copy itself, which may outlast the job.
  ++slots_[slot].fetches;
  ++misses_;
  ++fetches_in_flight_;
  commands.emplace_back(Fetch{device_, input.tile, slot, input.part, is_first});
}

bool Pipeline::gather(Slot slot, TileId tile, std::vector<Command>& commands) {
  if (!program_.is_deep(tile)) return false;
  SlotState& state = slots_[slot];
  const Gathering gathering = program_.outline(tile);
  for (const Piece& piece : gathering.pieces.all()) {
    commands.emplace_back(Fetch{device_,
                                piece.from.tile,
                                slot,
                                piece.from.part,
                                /*is_first=*/false,
                                {},
                                PieceOf{tile, state.pieces_left++}});
  }
  if (state.pieces_left == 0) return false;
  cache_.acquire(slot);
  state.is_gathered = true;
  ++state.fetches;
  ++misses_;
  return true;
}

// A piece may wait long for its turn, and prefetch would evict its source meanwhile.
void Pipeline::hold_pieces(std::span<Command> fetches) {
  for (Command& command : fetches) {
    Fetch& fetch = std::get<Fetch>(command);
    const std::optional<Slot> source = fetch.piece ? find({fetch.tile, fetch.part}) : std::nullopt;
    if (!source) continue;
    lend(*source);
    fetch.peer = {device_, *source};
  }
}

void Pipeline::await_inputs(JobId id) {
  const Job& job = jobs_[id];
  for (const Input input : program_.step(job.task, job.launched).inputs) {
    if (const Slot slot = cache_.find(input.tile).value(); is_arriving(slot)) {
      slots_[slot].waiting.push_back(id);
      return;
    }
  }
  ready_.insert(launch_priority(id));
}

void Pipeline::launch_next(int lane, std::vector<Command>& commands) {
  // Only a lane keeps steps in order, so a job stays on its lane while it has steps in flight.
  const auto next = std::find_if(ready_.begin(), ready_.end(), [&](const Priority& priority) {
    const Job& job = jobs_[priority.job];
    return (job.lane == lane || job.launched == job.finished) &&
           (program_.has_urgent_steps && program_.step(job.task, job.launched).is_urgent) ==
               (lane == urgent_lane);
  });
  if (next == ready_.end()) return;
  const JobId id = next->job;
  ready_.erase(next);

  Job& job = jobs_[id];
  Compute compute{device_, lane, job.task, job.launched, {}, job.accumulator};
  const Inputs inputs = program_.step(job.task, job.launched).inputs;
  for (int i = 0; i < inputs_per_step; ++i) compute.inputs[i] = cache_.find(inputs[i].tile).value();
  commands.emplace_back(compute);

  job.lane = lane;
  ++lane_load_[lane];
  if (++job.launched < job.admitted) await_inputs(id);
}

}  // namespace tileblas
