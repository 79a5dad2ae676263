#include "frontend/telemetry/trace.hpp"

#include <sys/file.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "frontend/telemetry/files.hpp"
#include "frontend/telemetry/json.hpp"
#include "runtime/support/log.hpp"

namespace tileblas {
namespace {

constexpr std::array<const char*, compute_lanes + link_count> lane_names{
    "kernels 1", "kernels 2", "uploads", "downloads", "peer copies"};

/// Bounds the memory that a long call takes.
constexpr std::size_t most_pending = 1 << 17;

constexpr std::string_view ending = "]}\n";

double microseconds(std::chrono::nanoseconds time) {
  return static_cast<double>(time.count()) / 1e3;
}

/// Perfetto takes 0 for the kernel's idle thread.
json::Object on_lane(int track, int lane) {
  return json::Object().add("pid", track + 1).add("tid", 10 * (track + 1) + lane);
}

std::string to_json(const Trace::Event& event) {
  const auto [m, n, k] = event.shape;
  const bool is_copy = event.bytes > 0;
  return on_lane(event.track, event.lane)
      .add("ph", json::string("X"))
      .add("name", json::string(is_copy ? "copy" : plain_name(event.name, event.precision)))
      .add("ts", microseconds(event.time.start.time_since_epoch()))
      .add("dur", microseconds(event.time.length))
      .add("args", (is_copy ? json::Object().add("bytes", event.bytes)
                            : json::Object().add("m", m).add("n", n).add("k", k))
                       .text())
      .text();
}

}  // namespace

Trace::Event Trace::Event::of(int track, int lane, const Launch& launch) {
  return {.track = track,
          .lane = lane,
          .name = name_of(launch.kernel.operation),
          .precision = launch.c.precision,
          .shape = {launch.c.rows, launch.c.cols, launch.depth()}};
}

Trace::Trace(const std::string& path)
    : path_(with_process_id(path)), lock_(std::fopen(path_.c_str(), "ae")) {
  // Two writers would ruin the file, and a forked child has its parent's settings.
  if (lock_ && flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    path_ += with_process_id(".%p");
  }
  if (standard_stream_at(path_)) {
    log::warn("ignoring TILEBLAS_TRACE=", path_,
              ", which is the program's output; it takes a file of its own");
    has_failed_ = true;
  } else {
    file_.open(path_);
  }
  pending_.reserve(most_pending);
  file_
      << R"({"traceEvents": [{"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "calls"}})";
  write_pending();
}

int Trace::add_device(const std::string& label) {
  const std::scoped_lock lock(mutex_);
  const int track = ++devices_;
  name("process_name", track, 0, label);
  for (int lane = 0; lane < std::ssize(lane_names); ++lane)
    name("thread_name", track, lane, lane_names[lane]);
  write_pending();
  return track;
}

void Trace::name(const char* what, int track, int lane, const std::string& text) {
  file_ << ",\n" + on_lane(track, lane)
                       .add("ph", json::string("M"))
                       .add("name", json::string(what))
                       .add("args", json::Object().add("name", json::string(text)).text())
                       .text();
}

void Trace::record(const Event& event) noexcept {
  const std::scoped_lock lock(mutex_);
  pending_.push_back(event);
  if (pending_.size() == most_pending) write_pending();
}

void Trace::record_call(const Description& call, Interval time) noexcept {
  record({.time = time,
          .name = call.routine().name,
          .precision = call.precision(),
          .shape = call.shape()});
  const std::scoped_lock lock(mutex_);
  write_pending();
}

// Staging threads come here too, and must not throw.
void Trace::write_pending() {
  try {
    std::string text;
    for (const Event& event : pending_) text += ",\n" + to_json(event);
    file_ << text << ending;
    file_.seekp(-std::ssize(ending), std::ios::cur);
    if (!file_ && !std::exchange(has_failed_, true)) {
      log::warn("cannot write TILEBLAS_TRACE=", path_, ": ",
                std::generic_category().message(errno));
    }
  } catch (const std::bad_alloc&) {
    file_.setstate(std::ios::badbit);
  }
  pending_.clear();
}

}  // namespace tileblas
