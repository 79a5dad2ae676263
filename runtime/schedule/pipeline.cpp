#include "runtime/schedule/pipeline.hpp"

#include <algorithm>
#include <utility>

namespace tileblas {

Pipeline::Pipeline(const TileProgram& program, int device, const DevicePlan& plan,
                   const Tasks& share)
    : program_(program),
      device_(device),
      lane_depth_(plan.lane_depth),
      cache_(plan.slots, program.input_count()),
      slots_(plan.slots),
      spare_end_(std::ssize(share)) {
  take_on(share);
}

void Pipeline::take_on(const Tasks& tasks) {
  const auto slots = static_cast<int>(slots_.size());
  for (const Tasks& block : cut_into_blocks(program_, tasks, slots)) {
    const Index tail = first_tail_panel(program_, block, slots);
    for (const Task task : block) {
      if (program_.is_in_place()) chains_[task.col].push_back(std::ssize(jobs_));
      jobs_.push_back({.task = task,
                       .block = blocks_,
                       .first_tail_panel = tail,
                       .step_work = step_work(program_, task),
                       .steps = program_.step_count(task)});
    }
    work_left_ += work_of(program_, block);
    ++blocks_;
    has_changed_ = true;
  }
}

void Pipeline::issue(std::vector<Command>& commands) {
  if (!std::exchange(has_changed_, false)) return;
  while (admit_next(commands)) {
  }
  // Level by level, so that the lanes get different tasks and stay evenly loaded.
  for (int level = 0; level < lane_depth_; ++level) {
    for (int lane = 0; lane < compute_lanes; ++lane) {
      if (lane_load_[lane] == level) launch_next(lane, commands);
    }
  }
  start_commits(commands);
}

void Pipeline::complete(const Fetch& fetch) {
  --fetches_in_flight_;
  arrive(fetch.slot);
  take_back(fetch.slot);
}

void Pipeline::complete(const Compute& compute) {
  --lane_load_[compute.lane];
  for (const Slot input : compute.inputs) take_back(input);
  const JobId id = slots_[compute.accumulator].accumulating;
  Job& job = jobs_[id];
  work_done_ += job.step_work;
  work_left_ -= job.step_work;
  if (++job.finished == job.steps) arrive(job.accumulator);
  finish_if_done(id);
}

void Pipeline::complete(const Commit& commit) {
  take_back(commit.accumulator);
  if (!program_.is_in_place()) return;
  result_buffer_is_taken_[commit.result_buffer] = false;
  std::deque<JobId>& chain = chains_[commit.task.col];
  chain.pop_front();
  if (!chain.empty()) finish_if_done(chain.front());
}

void Pipeline::take_back(Slot slot) {
  cache_.release(slot);
  has_changed_ = true;
}

void Pipeline::arrive(Slot slot) {
  SlotState& state = slots_[slot];
  state.arrival = Arrival::done;
  for (const JobId id : state.waiting) await_inputs(id);
  state.waiting.clear();
}

void Pipeline::finish_if_done(JobId id) {
  const Job& job = jobs_[id];
  if (job.finished < job.steps) return;
  if (job.given_up) return take_back(job.accumulator);
  if (!program_.is_in_place() || chains_[job.task.col].front() == id) to_commit_.push_back(id);
}

void Pipeline::start_commits(std::vector<Command>& commands) {
  for (; !to_commit_.empty(); to_commit_.pop_front()) {
    const Job& job = jobs_[to_commit_.front()];
    Commit commit{device_, job.task, job.accumulator};
    if (program_.is_in_place()) {
      auto* const result_buffer = std::ranges::find(result_buffer_is_taken_, false);
      if (result_buffer == result_buffer_is_taken_.end()) return;
      *result_buffer = true;
      commit.result_buffer = static_cast<int>(result_buffer - result_buffer_is_taken_.begin());
    }
    commands.emplace_back(commit);
  }
}

/// Visits the slots that are held for the steps that a job has admitted but not launched.
template <class Visit>
void Pipeline::for_each_input_ahead(const Job& job, Visit visit) const {
  for (Index index = job.launched; index < job.admitted; ++index) {
    for (const TileId tile : program_.step(job.task, index).inputs)
      visit(cache_.find(tile).value());
  }
}

std::deque<JobId> Pipeline::spare_jobs() {
  const auto will_finish = [this](JobId id) { return jobs_[id].launched == jobs_[id].steps; };
  while (spare_end_ > 0 && will_finish(spare_end_ - 1)) --spare_end_;
  if (spare_end_ == 0) return {};
  if (!program_.is_in_place()) return {spare_end_ - 1};

  // A chain moves only while this device neither writes nor reads its tiles on the host.
  const std::deque<JobId>& chain = chains_[jobs_[spare_end_ - 1].task.col];
  bool is_busy = will_finish(chain.front());
  for (auto id = chain.begin(); id != chain.end() && !is_busy && fetches_in_flight_ > 0; ++id) {
    for_each_input_ahead(jobs_[*id],
                         [&](Slot slot) { is_busy |= slots_[slot].arrival == Arrival::by_fetch; });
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
  slots_[job.accumulator].arrival = Arrival::done;
  finish_if_done(id);
}

Priority Pipeline::admission_priority(JobId id) const {
  const Job& job = jobs_[id];
  return {job.block, std::min(program_.panel(job.task, job.admitted), job.first_tail_panel), id};
}

// The oldest panel goes first, which frees slots for prefetch soonest. But a job whose last step is
// admitted runs to its end: jobs then finish one by one, and each commit hides behind the next job.
Priority Pipeline::launch_priority(JobId id) const {
  const Job& job = jobs_[id];
  return {job.block, job.admitted == job.steps ? -1 : program_.panel(job.task, job.launched), id};
}

bool Pipeline::has_room_for(const Job& job, const Step& step) const {
  int slots = job.admitted == 0 ? 1 : 0;
  int fetches = fetches_in_flight_;
  for (const TileId tile : step.inputs) {
    const auto slot = cache_.find(tile);
    if (!slot) ++fetches;
    if (!slot || !cache_.is_in_use(*slot)) ++slots;
  }
  return slots <= cache_.free_slots() && fetches <= max_fetches_in_flight;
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
  const Step step = program_.step(job.task, job.admitted);
  if (!has_room_for(job, step)) return false;

  acquire_inputs(step, commands);
  if (job.admitted == 0) {
    job.accumulator = cache_.claim();
    slots_[job.accumulator].accumulating = id;
  }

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
    slots_[job.accumulator].arrival = Arrival::by_compute;
  }
  return true;
}

void Pipeline::acquire_inputs(const Step& step, std::vector<Command>& commands) {
  // Hits are acquired first, so that a miss cannot evict them.
  auto tiles = step.inputs;
  std::partition(tiles.begin(), tiles.end(),
                 [this](TileId tile) { return cache_.find(tile).has_value(); });
  for (const TileId tile : tiles) {
    if (const auto slot = cache_.find(tile)) {
      cache_.acquire(*slot);
      ++hits_;
      continue;
    }
    const Slot slot = cache_.claim_for(tile);
    cache_.acquire(slot);  // Once more for the copy, which may outlast the job.
    slots_[slot].arrival = Arrival::by_fetch;
    ++misses_;
    ++fetches_in_flight_;
    commands.emplace_back(Fetch{device_, tile, slot});
  }
}

void Pipeline::await_inputs(JobId id) {
  const Job& job = jobs_[id];
  for (const TileId tile : program_.step(job.task, job.launched).inputs) {
    if (const Slot slot = cache_.find(tile).value(); is_arriving(slot)) {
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
    return job.lane == lane || job.launched == job.finished;
  });
  if (next == ready_.end()) return;
  const JobId id = next->job;
  ready_.erase(next);

  Job& job = jobs_[id];
  Compute compute{device_, lane, job.task, job.launched, {}, job.accumulator};
  const Step step = program_.step(job.task, job.launched);
  for (int i = 0; i < inputs_per_step; ++i) compute.inputs[i] = cache_.find(step.inputs[i]).value();
  commands.emplace_back(compute);

  job.lane = lane;
  ++lane_load_[lane];
  if (++job.launched < job.admitted) await_inputs(id);
}

}  // namespace tileblas
