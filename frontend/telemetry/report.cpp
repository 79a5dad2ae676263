#include "frontend/telemetry/report.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <numeric>

#include "frontend/telemetry/json.hpp"

namespace tileblas {
namespace {

constexpr int format_version = 1;

std::string device_json(const DeviceStats& device) {
  return json::Object()
      .add("name", json::string(device.name))
      .add("tasks", device.tasks)
      .add("bytes_up", device.bytes_up)
      .add("bytes_down", device.bytes_down)
      .add("bytes_peer", device.bytes_peer)
      .add("hits", device.hits)
      .add("misses", device.misses)
      .add("evictions", device.evictions)
      .add("peak_bytes", device.peak_bytes)
      .text();
}

std::string name_of_entry(std::size_t entry) {
  return plain_name(static_cast<Routine>(entry / precision_count),
                    static_cast<Precision>(entry % precision_count));
}

std::string routine_json(const Totals& totals) {
  json::Object declined;
  for (std::size_t route = 0; route < routes.size(); ++route) {
    const Index count = totals.calls[route];
    if (count > 0 && static_cast<Route>(route) != Route::offloaded)
      declined.add(routes[route].name, count);
  }
  return json::Object()
      .add("calls", totals.all_calls())
      .add("offloaded", totals.offloaded())
      .add("flops", totals.flops)
      .add("seconds", totals.seconds())
      .add("declined", declined.text())
      .text();
}

}  // namespace

Index Totals::all_calls() const { return std::reduce(calls.begin(), calls.end()); }

void Report::reset() {
  const std::scoped_lock lock(mutex_);
  for (std::size_t entry = 0; entry < entries; ++entry) at_reset_[entry] = ever(entry);
}

Totals Report::ever(std::size_t entry) const {
  Totals sum;
  for (const Shard& shard : shards_) sum.add(shard[entry]);
  return sum;
}

Totals Report::since_reset(std::size_t entry) const {
  const std::scoped_lock lock(mutex_);
  Totals sum = ever(entry);
  sum.add(at_reset_[entry], -1);
  return sum;
}

std::optional<Totals> Report::totals(std::string_view routine) const {
  std::optional<Totals> sum;
  for (std::size_t entry = 0; entry < entries; ++entry) {
    if (routine.empty() || routine == name_of_entry(entry))
      (sum ? *sum : sum.emplace()).add(since_reset(entry));
  }
  return sum;
}

std::string Report::to_json(std::span<const DeviceStats> devices) const {
  json::Object routines(",\n              ");
  for (std::size_t entry = 0; entry < entries; ++entry) {
    const Totals sum = since_reset(entry);
    if (sum.all_calls() > 0) routines.add(name_of_entry(entry), routine_json(sum));
  }

  json::Array device_list(",\n             ");
  for (const DeviceStats& device : devices) device_list.add(device_json(device));

  return json::Object(",\n ")
      .add("version", format_version)
      .add("routines", routines.text())
      .add("devices", device_list.text())
      .text();
}

std::string with_process_id(std::string path) {
  for (auto at = path.find("%p"); at != std::string::npos; at = path.find("%p", at)) {
    path.replace(at, 2, concat(getpid()));
  }
  return path;
}

std::optional<int> standard_stream_at(const std::string& path) {
  struct stat named {};
  struct stat open {};
  if (stat(path.c_str(), &named) != 0) return std::nullopt;
  for (const int stream : {STDERR_FILENO, STDOUT_FILENO}) {
    if (fstat(stream, &open) == 0 && open.st_dev == named.st_dev && open.st_ino == named.st_ino)
      return stream;
  }
  return std::nullopt;
}

bool write_file(const std::string& path, const std::string& text) {
  if (const std::optional<int> stream = standard_stream_at(path)) {
    std::FILE* const file = *stream == STDERR_FILENO ? stderr : stdout;
    return std::fputs((text + '\n').c_str(), file) >= 0 && std::fflush(file) == 0;
  }
  std::ofstream file(path);
  file << text << '\n';
  file.close();
  return file.good();
}

}  // namespace tileblas
