#include "frontend/keeping/watcher.hpp"

#include <algorithm>

#include "runtime/engine/config.hpp"
#include "runtime/support/text.hpp"
#include "runtime/support/thread.hpp"

namespace tileblas {
namespace {

bool share_a_page(AddressRange x, AddressRange y) {
  return x.start < y.start + y.bytes && y.start < x.start + x.bytes;
}

bool may_be_pinned(std::string& obstacle) {
  const std::optional<std::string> name = find_possible_pins();
  if (name)
    obstacle = concat("the process has ", *name, ", through which its memory could change unseen");
  return name.has_value();
}

}  // namespace

void Watcher::end_if(auto condition) {
  std::erase_if(watches_, [&](const auto& entry) {
    if (!condition(entry.second)) return false;
    tracker_->unprotect(entry.second.pages);
    return true;
  });
  if (!watches_.empty()) return;
  tracker_.reset();
  cuda_descriptors_.reset();
  has_none_.notify_all();
}

Watcher::~Watcher() {
  const std::scoped_lock lock(mutex_);
  end_if([](const Watch& /*watch*/) { return true; });
}

std::optional<std::string> Watcher::obstacle_to(AddressRange pages) {
  const std::scoped_lock lock(mutex_);
  std::string obstacle;
  const bool can_begin = prepare(pages, obstacle).has_value();
  if (watches_.empty()) tracker_.reset();
  return can_begin ? std::nullopt : std::optional(obstacle);
}

std::optional<Watcher::Id> Watcher::begin(AddressRange pages, bool yields_to_cuda,
                                          std::string& obstacle) {
  const std::scoped_lock lock(mutex_);
  // Registering a mapping can make the pages of an older watch look whole again.
  end_if([&](const Watch& watch) { return tracker_->has_changed(watch.pages); });
  for (auto& [id, watch] : watches_) {
    if (watch.pages.covers(pages)) return ++watch.users, id;
  }
  end_if([&](const Watch& watch) { return share_a_page(watch.pages, pages); });

  if (!is_polling_) {
    poller_ = start_thread("tileblas-watch", [this] { poll(); });
    is_polling_ = true;
  }
  if (yields_to_cuda && !cuda_descriptors_) cuda_descriptors_ = count_descriptors_();
  if (protect(pages, obstacle)) return watches_.emplace(++last_id_, Watch{pages}).first->first;
  end_if([](const Watch& /*watch*/) { return false; });
  return std::nullopt;
}

std::optional<std::vector<AddressRange>> Watcher::prepare(AddressRange pages,
                                                          std::string& obstacle) {
  if (may_be_pinned(obstacle)) return std::nullopt;
  const std::optional<std::vector<AddressRange>> mappings = private_mappings_of(pages);
  if (!mappings) {
    obstacle = "an operand is in shared memory or a mapped file, which others could write";
    return std::nullopt;
  }
  if (!tracker_) tracker_ = WriteTracker::open(obstacle);
  return tracker_ ? mappings : std::nullopt;
}

bool Watcher::protect(AddressRange pages, std::string& obstacle) {
  const std::optional<std::vector<AddressRange>> mappings = prepare(pages, obstacle);
  if (!mappings) return false;

  // Registering a part of a mapping would split it, and `mremap` could then not resize it.
  const auto is_registered = [this](AddressRange whole) {
    return tracker_->register_mapping(whole);
  };
  if (!std::ranges::all_of(*mappings, is_registered) || !tracker_->protect(pages) ||
      tracker_->has_changed(pages)) {
    obstacle = "some of an operand's pages were never written, or are swapped out or being written";
  } else if (!may_be_pinned(obstacle)) {  // Again, since only later pins count as writes.
    return true;
  }
  tracker_->unprotect(pages);
  return false;
}

bool Watcher::is_unchanged(Id id) {
  const std::scoped_lock lock(mutex_);
  const auto found = watches_.find(id);
  if (found == watches_.end()) return false;
  Watch& watch = found->second;
  watch.last_use = Clock::now();
  if (!tracker_->has_changed(watch.pages)) return true;
  end_if([own = &watch](const Watch& other) { return &other == own; });
  return false;
}

void Watcher::end(Id id) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = watches_.find(id); found != watches_.end()) --found->second.users;
  end_if([](const Watch& watch) { return watch.users == 0; });
}

bool Watcher::has(Id id) {
  const std::scoped_lock lock(mutex_);
  return watches_.contains(id);
}

// No result depends on this thread.
void Watcher::poll() {
  constexpr std::chrono::milliseconds between_counts{10};
  std::unique_lock lock(mutex_);
  for (Clock::time_point next_scan, next_count; !watches_.empty();) {
    const Clock::time_point now = Clock::now();
    if (now >= next_scan) next_scan = now + end_written_and_idle();
    if (cuda_descriptors_ && now >= next_count)
      end_all_if_cuda_starts(), next_count = now + between_counts;
    has_none_.wait_until(lock, cuda_descriptors_ ? std::min(next_scan, next_count) : next_scan,
                         [this] { return watches_.empty(); });
  }
  is_polling_ = false;
}

// Rewriting protected memory takes several times as long, and splits its huge pages. So a watch is
// lifted soon after the first write. Returns when to look again.
Watcher::Clock::duration Watcher::end_written_and_idle() {
  constexpr std::chrono::milliseconds least_pause{2};
  const Clock::time_point start = Clock::now();
  Clock::duration least_idle = default_idle_release;
  end_if([&](const Watch& watch) {
    least_idle = std::min(least_idle, start - watch.last_use);
    return start - watch.last_use > default_idle_release || tracker_->was_written(watch.pages);
  });
  // It takes at most 3% of a core, and ever less once the calls stop.
  return std::max<Clock::duration>({least_pause, 32 * (Clock::now() - start), least_idle / 32});
}

// CUDA also opens a descriptor for a moment when it maps memory, so more must be seen twice.
void Watcher::end_all_if_cuda_starts() {
  bool has_more = true;
  try {
    const Index count = count_descriptors_();
    has_more = count > cuda_descriptors_;
    if (!has_more) cuda_descriptors_ = count;
  } catch (const std::bad_alloc&) {
    // Ending a watch is always safe.
  }
  if (std::exchange(has_seen_more_, has_more) && has_more)
    end_if([](const Watch& /*watch*/) { return true; });
}

}  // namespace tileblas
