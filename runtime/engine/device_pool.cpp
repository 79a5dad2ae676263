#include "runtime/engine/device_pool.hpp"

#include <algorithm>

#include "runtime/engine/peer_link.hpp"
#include "runtime/support/log.hpp"

namespace tileblas {

namespace {

using Clock = std::chrono::steady_clock;

// A card that stays full would otherwise cost every call half a second, for a new context.
constexpr int failures_before_a_rest = 3;
constexpr std::chrono::seconds rest{10};

}  // namespace

void Roster::enrol(const std::vector<DeviceSpec>& specs) {
  close_all();
  for (Seat& seat : seats_) seat.is_selected = false;
  for (const DeviceSpec& spec : specs) {
    const auto known = std::ranges::find_if(seats_, [&](const Seat& seat) {
      return !seat.is_selected && seat.spec.label == spec.label;
    });
    if (known != seats_.end()) {
      known->spec = spec;
      known->is_selected = true;
    } else {
      const std::scoped_lock lock(stats_mutex_);
      stats_.push_back({.name = spec.label});
      seats_.push_back({spec});
    }
  }
}

std::vector<Roster::Id> Roster::candidates() const {
  std::vector<Id> ids;
  for (Id id = 0; id < std::ssize(seats_); ++id) {
    if (seats_[id].is_selected && seats_[id].rests_until <= Clock::now()) ids.push_back(id);
  }
  std::stable_partition(ids.begin(), ids.end(), [this](Id id) { return !spec(id).is_host; });
  return ids;
}

Station& Roster::station(Id id) {
  Seat& seat = seats_[id];
  if (seat.station) return *seat.station;
  {
    // The staging threads inherit these cores, and the pinned ring comes from their memory node.
    const RunOn near_the_device(seat.spec.cores);
    seat.station = std::make_unique<Station>(seat.spec);
  }
  const std::string name = seat.station->device().name();
  log::info("opened ", seat.spec.label, " (", name, ") with ", seat.spec.staging_threads,
            " staging threads");
  const std::scoped_lock lock(stats_mutex_);
  stats_[id].name = name;
  return *seat.station;
}

void Roster::close(Id id) {
  seats_[id].station.reset();
  std::erase_if(
      links_, [id](const auto& link) { return link.first.first == id || link.first.second == id; });
}

void Roster::close_all() {
  for (Id id = 0; id < std::ssize(seats_); ++id) close(id);
}

void Roster::fail(Id id, const DeviceError& error) {
  Seat& seat = seats_[id];
  const bool is_lost = error.status().fault == Fault::fatal;
  if (++seat.failures_in_a_row >= failures_before_a_rest) seat.rests_until = Clock::now() + rest;
  if (is_lost) seat.rests_until = Clock::time_point::max();
  if (is_news(concat(seat.spec.label, error.status().cause))) {
    log::setback(concat(seat.spec.label, " failed in ", error.what()),
                 is_lost ? "going on without it" : "going on without it until the next call");
  }
  close(id);
}

bool Roster::has_link(Id from, Id to) {
  if (from == to || spec(from).is_host != spec(to).is_host) return false;
  if (const auto known = links_.find({from, to}); known != links_.end()) return known->second;
  return links_[{from, to}] = verify_link(from, to);
}

bool Roster::verify_link(Id from, Id to) {
  std::string problem = "corrupt data (is the IOMMU on?)";
  try {
    const LinkState state = try_link(station(from), station(to));
    if (state != LinkState::corrupts) return state == LinkState::good;
  } catch (const DeviceError& error) {
    station(to).quiesce();
    // The round will find out which of the two is lost.
    if (error.status().fault == Fault::fatal) return false;
    problem = concat("failed in ", error.what());
  }
  break_link(from, to, problem);
  return false;
}

void Roster::break_link(Id from, Id to, const std::string& problem) {
  links_[{from, to}] = false;
  if (!is_news(problem)) return;
  log::warn("copies from ", spec(from).label, " to ", spec(to).label, ' ', problem,
            "; such links are left unused, and their tiles come from the host");
}

void Roster::record(Id id, const DeviceStats& round) {
  const std::scoped_lock lock(stats_mutex_);
  stats_[id].add(round);
  if (round.tasks > 0) seats_[id].failures_in_a_row = 0;
}

std::vector<DeviceStats> Roster::stats() const {
  const std::scoped_lock lock(stats_mutex_);
  return stats_;
}

void Roster::reset_stats() {
  const std::scoped_lock lock(stats_mutex_);
  for (DeviceStats& device : stats_) device = {.name = device.name};
}

}  // namespace tileblas
