#include "runtime/engine/device_pool.hpp"

#include <algorithm>
#include <future>
#include <list>

#include "runtime/engine/peer_link.hpp"
#include "runtime/support/log.hpp"
#include "runtime/support/thread.hpp"

namespace tileblas {

namespace {

using Clock = std::chrono::steady_clock;

// A card that stays full would otherwise cost every call half a second, for a new context.
constexpr int failures_before_a_pause = 3;
constexpr std::chrono::seconds pause{10};

/// Opens a device on a thread of its own, which is abandoned if the device never answers.
class Opening {
 public:
  explicit Opening(const DeviceSpec& spec) : deadline_(Clock::now() + spec.timeout) {
    auto task = std::make_shared<std::packaged_task<std::unique_ptr<ActiveDevice>()>>([spec] {
      // The staging threads inherit these cores, and the pinned rings come from their memory node.
      const RunOn near_the_device(spec.cores);
      return std::make_unique<ActiveDevice>(spec);
    });
    thread_ = start_thread("tileblas-open", [task] { (*task)(); });
    device_ = task->get_future();  // Last, as in `WorkQueue::submit`.
  }
  Opening(const Opening&) = delete;
  Opening& operator=(const Opening&) = delete;
  ~Opening() {
    if (device_.valid() && !has_ended()) thread_.detach();
  }

  std::unique_ptr<ActiveDevice> finish() {
    if (!has_ended()) throw DeviceError({Fault::fatal, "opening", no_answer});
    return device_.get();
  }

 private:
  bool has_ended() const { return device_.wait_until(deadline_) == std::future_status::ready; }

  Clock::time_point deadline_;
  std::future<std::unique_ptr<ActiveDevice>> device_;
  std::jthread thread_;
};

}  // namespace

void DevicePool::select(const std::vector<DeviceSpec>& specs) {
  close_all();
  for (Entry& entry : entries_) entry.is_selected = false;
  for (const DeviceSpec& spec : specs) {
    const auto known = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return !entry.is_selected && entry.spec.label == spec.label;
    });
    if (known != entries_.end()) {
      known->spec = spec;
      known->is_selected = true;
    } else {
      const std::scoped_lock lock(stats_mutex_);
      // Sized by the entries, so that a failed allocation cannot put the two out of step.
      stats_.resize(entries_.size() + 1);
      stats_.back().name = spec.label;
      entries_.push_back({spec});
    }
  }
}

std::vector<DevicePool::Id> DevicePool::candidates() const {
  std::vector<Id> ids;
  for (Id id = 0; id < std::ssize(entries_); ++id) {
    if (entries_[id].is_selected && entries_[id].unusable_until <= Clock::now()) ids.push_back(id);
  }
  std::stable_partition(ids.begin(), ids.end(), [this](Id id) { return !spec(id).is_host; });
  return ids;
}

CardRates DevicePool::common_card() const {
  std::optional<CardRates> card;
  for (const Entry& entry : entries_) {
    if (!entry.is_selected || entry.spec.is_host) continue;
    if (!card || entry.spec.card.integer_ops < card->integer_ops) card = entry.spec.card;
  }
  return card.value_or(CardRates{});
}

std::vector<DevicePool::Id> DevicePool::open(std::span<const Id> ids) {
  std::list<std::pair<Id, Opening>> openings;
  for (const Id id : ids) {
    if (!entries_[id].active) openings.emplace_back(id, spec(id));
  }
  for (auto& [id, opening] : openings) {
    try {
      entries_[id].active = opening.finish();
      announce(id);
    } catch (const DeviceError& error) {
      fail(id, error);
    }
  }
  std::vector<Id> opened(ids.begin(), ids.end());
  std::erase_if(opened, [this](Id id) { return !entries_[id].active; });
  return opened;
}

void DevicePool::announce(Id id) {
  const std::string_view name = active(id).device().name();
  log::info("opened ", spec(id).label, " (", name, ") with ", spec(id).staging_threads,
            " staging threads");
  const std::scoped_lock lock(stats_mutex_);
  stats_[id].name = name;
}

void DevicePool::close(Id id) {
  entries_[id].active.reset();
  std::erase_if(
      links_, [id](const auto& link) { return link.first.first == id || link.first.second == id; });
}

void DevicePool::close_all() {
  for (Id id = 0; id < std::ssize(entries_); ++id) close(id);
}

void DevicePool::fail(Id id, const DeviceError& error) {
  Entry& entry = entries_[id];
  const bool is_lost = error.status().fault == Fault::fatal;
  if (++entry.failures_in_a_row >= failures_before_a_pause)
    entry.unusable_until = Clock::now() + pause;
  if (is_lost) entry.unusable_until = Clock::time_point::max();
  if (log::is_new_cause(log::Line(entry.spec.label, error.status().cause).view()) ||
      log::is_strict()) {
    log::setback(is_lost ? "going on without it" : "going on without it until the next call",
                 entry.spec.label, " failed in ", error.what());
  }
  close(id);
}

bool DevicePool::has_link(Id from, Id to) {
  if (from == to || spec(from).is_host != spec(to).is_host) return false;
  if (const auto known = links_.find({from, to}); known != links_.end()) return known->second;
  return links_[{from, to}] = verify_link(from, to);
}

bool DevicePool::verify_link(Id from, Id to) {
  std::string problem = "corrupt data (is the IOMMU on?)";
  try {
    const LinkState state = try_link(active(from), active(to));
    if (state != LinkState::corrupts) return state == LinkState::good;
  } catch (const DeviceError& error) {
    active(to).quiesce();
    // The round will find out which of the two is lost.
    if (error.status().fault == Fault::fatal) return false;
    problem = concat("failed in ", error.what());
  }
  break_link(from, to, problem);
  return false;
}

void DevicePool::break_link(Id from, Id to, const std::string& problem) {
  links_[{from, to}] = false;
  if (!log::is_new_cause(problem)) return;
  log::warn("copies from ", spec(from).label, " to ", spec(to).label, ' ', problem,
            "; such links are left unused, and their tiles come from the host");
}

void DevicePool::record(Id id, const DeviceStats& round) {
  const std::scoped_lock lock(stats_mutex_);
  stats_[id].add(round);
  if (round.tasks > 0) entries_[id].failures_in_a_row = 0;
}

void DevicePool::reset_stats() {
  const std::scoped_lock lock(stats_mutex_);
  for (DeviceStats& device : stats_) device = {.name = device.name};
}

}  // namespace tileblas
