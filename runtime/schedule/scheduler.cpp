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

/// Hundreds of pieces become ready at once. Starting them all would take milliseconds, during which
/// the lanes would get no more work. So a piece waits while this many copies read its device.
constexpr int most_loans_for_a_piece = 8;

}  // namespace

Scheduler::Scheduler(const TileProgram& program, const Tasks& tasks, std::vector<DevicePlan> plans)
    : program_(program),
      plans_(std::move(plans)),
      order_(program, tasks),
      may_steal_(!is_one_chain(program, tasks)),
      uncommitted_(std::ssize(tasks)),
      pieces_(plans_.size()),
      loans_(plans_.size()) {
  const int devices = static_cast<int>(plans_.size());
  const std::vector<Tasks> shares = share_out(program, tasks, devices);
  pipelines_.reserve(devices);
  for (int device = 0; device < devices; ++device) {
    pipelines_.emplace_back(program, order_, device, plans_[device], shares[device]);
  }
}

std::span<const Command> Scheduler::issue() {
  commands_.clear();
  for (Pipeline& pipeline : pipelines_) {
    if (may_steal_ && pipeline.has_admitted_all() && time_left(pipeline) < stealing_horizon)
      steal_for(pipeline);
  }

  std::erase_if(unready_, [this](const Fetch& fetch) {
    return find_source(fetch, /*may_follow_a_peer=*/false);
  });

  for (int device = 0; device < std::ssize(pipelines_); ++device) start_pieces(device);

  // One device at a time, so that a peer that is receiving a tile has already chosen its source.
  for (Pipeline& pipeline : pipelines_) {
    wanted_.clear();
    pipeline.issue(wanted_);
    for (const Command& command : wanted_) {
      const auto* fetch = std::get_if<Fetch>(&command);
      if (fetch == nullptr) {
        commands_.push_back(command);
      } else if (fetch->piece) {
        pieces_[fetch->device].push_back(*fetch);
        start_pieces(fetch->device);
      } else if (!find_source(*fetch, fetch->is_first)) {
        unready_.push_back(*fetch);
      }
    }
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
  const auto* fetch = std::get_if<Fetch>(&command);
  relays_may_start_ |= fetch != nullptr || std::holds_alternative<Pack>(command);
  if (fetch != nullptr && fetch->peer) {
    pipelines_[fetch->peer->device].take_back(fetch->peer->slot);
    --loans_[fetch->peer->device];
  }
}

// A piece that the device has itself comes with its source.
void Scheduler::start_pieces(int device) {
  std::deque<Fetch>& waiting = pieces_[device];
  for (; !waiting.empty(); waiting.pop_front()) {
    const Fetch& piece = waiting.front();
    if (!piece.peer) {
      if (!find_source(piece, /*may_follow_a_peer=*/false)) return;
      continue;
    }
    if (!has_arrived(*piece.peer) || loans_[device] >= most_loans_for_a_piece) return;
    ++loans_[device];
    commands_.emplace_back(piece);
  }
}

// Only a slot's first fetch, when it is new, may wait for a peer that is still receiving. The
// peer's fetch is then the older one, so no two wait for each other.
bool Scheduler::find_source(Fetch fetch, bool may_follow_a_peer) {
  const bool is_on_host = order_.is_on_host(fetch.tile);
  fetch.peer = find_peer(fetch);
  if (fetch.peer && !has_arrived(*fetch.peer) && !(may_follow_a_peer && is_on_host))
    fetch.peer.reset();
  if (!fetch.peer) {
    if (is_on_host) commands_.emplace_back(fetch);
    return is_on_host;
  }
  pipelines_[fetch.peer->device].lend(fetch.peer->slot);
  ++loans_[fetch.peer->device];
  if (has_arrived(*fetch.peer)) {
    commands_.emplace_back(fetch);
  } else {
    relayed_.push_back(fetch);
  }
  return true;
}

std::optional<Place> Scheduler::find_peer(const Fetch& fetch) const {
  const auto delay = [this](Place place) {
    return std::pair(!has_arrived(place), loans_[place.device]);
  };
  std::optional<Place> best;
  for (const int device : plans_[fetch.device].peers) {
    const auto slot = pipelines_[device].find({fetch.tile, fetch.part});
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
