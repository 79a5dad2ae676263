#include "runtime/schedule/scheduler.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace tileblas {
namespace {

// There is no clock, but all devices started together, so the work that each has done measures its
// speed. Times below are multiples of the time that has passed.

double time_left(const Pipeline& device) {
  return device.work_done() > 0 ? device.work_left() / device.work_done()
                                : std::numeric_limits<double>::infinity();
}

/// A device steals this long before it runs out: late enough for speeds to be known, and early
/// enough to prefetch.
constexpr double stealing_horizon = 0.33;

/// A stolen task's inputs are not cached, and few tasks share them. That costs about as much as
/// computing this many more tasks.
constexpr double stealing_overhead = 2;

}  // namespace

Scheduler::Scheduler(const TileProgram& program, const Tasks& tasks, std::vector<DevicePlan> plans)
    : program_(program),
      plans_(std::move(plans)),
      uncommitted_(std::ssize(tasks)),
      loans_(plans_.size()) {
  const int devices = static_cast<int>(plans_.size());
  const std::vector<Tasks> shares = share_out(program, tasks, devices);
  pipelines_.reserve(devices);
  for (int device = 0; device < devices; ++device) {
    pipelines_.emplace_back(program, device, plans_[device], shares[device]);
  }
}

std::span<const Command> Scheduler::issue() {
  commands_.clear();
  for (Pipeline& pipeline : pipelines_) {
    if (pipeline.has_admitted_all() && time_left(pipeline) < stealing_horizon) steal_for(pipeline);
  }

  // One device at a time, so that a peer that is receiving a tile has already chosen its source.
  for (Pipeline& pipeline : pipelines_) {
    const auto first = std::ssize(commands_);
    pipeline.issue(commands_);
    const auto relay = [this](const Command& command) {
      const auto* fetch = std::get_if<Fetch>(&command);
      const auto peer = fetch != nullptr ? find_peer(*fetch) : std::nullopt;
      if (!peer) return false;
      pipelines_[peer->device].lend(peer->slot);
      ++loans_[peer->device];
      relayed_.emplace_back(*fetch).peer = peer;
      return relays_may_start_ = true;
    };
    commands_.erase(std::remove_if(commands_.begin() + first, commands_.end(), relay),
                    commands_.end());
  }

  if (std::exchange(relays_may_start_, false)) {
    std::erase_if(relayed_, [this](const Fetch& fetch) {
      if (has_arrived(*fetch.peer)) commands_.emplace_back(fetch);
      return has_arrived(*fetch.peer);
    });
  }
  return commands_;
}

void Scheduler::complete(const Command& command) {
  std::visit([this](const auto& done) { pipelines_[done.device].complete(done); }, command);
  if (std::holds_alternative<Commit>(command)) --uncommitted_;
  if (const auto* fetch = std::get_if<Fetch>(&command)) {
    relays_may_start_ = true;
    if (fetch->peer) {
      pipelines_[fetch->peer->device].take_back(fetch->peer->slot);
      --loans_[fetch->peer->device];
    }
  }
}

std::optional<Place> Scheduler::find_peer(const Fetch& fetch) const {
  const auto delay = [this](Place place) {
    return std::pair(!has_arrived(place), loans_[place.device]);
  };
  std::optional<Place> best;
  for (const int device : plans_[fetch.device].peers) {
    const auto slot = pipelines_[device].find(fetch.tile);
    if (slot && (!best || delay({device, *slot}) < delay(*best))) best = {device, *slot};
  }
  return best;
}

// A task moves at most once, so stealing cannot go round in circles.
void Scheduler::steal_for(Pipeline& thief) {
  Pipeline* victim = nullptr;
  double all_done = 0;
  double all_left = 0;
  for (Pipeline& other : pipelines_) {
    all_done += other.work_done();
    all_left += other.work_left();
    if (&other == &thief || (victim != nullptr && time_left(other) <= time_left(*victim))) continue;
    if (!other.spare_tasks().empty()) victim = &other;
  }
  if (victim == nullptr) return;

  // No more than its part of what is left, since other thieves may follow.
  const double fair_load = all_left * thief.work_done() / all_done;
  Tasks stolen;
  for (double load = thief.work_left(); load < fair_load;) {
    const Tasks spare = victim->spare_tasks();
    if (spare.empty()) break;
    const double work = work_of(program_, spare);
    load += work;
    if ((load + stealing_overhead * work) / thief.work_done() >= time_left(*victim)) break;
    victim->give_up_spare_tasks();
    stolen.insert(stolen.end(), spare.begin(), spare.end());
  }
  thief.take_on(stolen);
}

}  // namespace tileblas
