#include "frontend/telemetry/report.hpp"

#include <memory>
#include <new>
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

constinit std::atomic<Tally*> tallies = nullptr;
constinit std::atomic<unsigned> threads = 0;

Totals ever(const Tally& tally, Precision precision) {
  Totals sum;
  for (const Tally::Shard& shard : tally.shards) sum.add(shard[static_cast<int>(precision)]);
  return sum;
}

Totals since_reset(const Tally& tally, Precision precision) {
  // The baseline is read first, so that a reset on another thread cannot make a count negative.
  Totals sum;
  sum.add(tally.at_reset[static_cast<int>(precision)], -1);
  sum.add(ever(tally, precision));
  return sum;
}

void for_each_routine(auto visit) {
  for (Tally* tally = tallies; tally != nullptr; tally = tally->next) {
    for (const Precision precision : precisions) visit(*tally, precision);
  }
}

std::string routine_json(const Totals& totals) {
  json::Object declined;
  for (const auto& [route, name, meaning] : routes) {
    const Index count = totals.calls[static_cast<int>(route)];
    if (count > 0 && route != Route::offloaded) declined.add(name, count);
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

Tally* report::prepare(ThreadState& thread, const PublicRoutine& routine) noexcept {
  if (thread.number == 0) thread.number = ++threads;
  Tally* known = routine.tally;
  if (known != nullptr) return known;
  std::unique_ptr<Tally> tally(new (std::nothrow) Tally{routine.name});
  if (!tally || !routine.tally.compare_exchange_strong(known, tally.get())) return known;
  while (!tallies.compare_exchange_weak(tally->next, tally.get())) {
  }
  return tally.release();
}

void report::reset() {
  for_each_routine([](Tally& tally, Precision precision) {
    const Totals sum = ever(tally, precision);
    auto& baseline = tally.at_reset[static_cast<int>(precision)];
    std::copy(sum.calls.begin(), sum.calls.end(), baseline.calls.begin());
    baseline.flops = sum.flops;
    baseline.nanoseconds = sum.nanoseconds;
  });
}

void report::restart_in_forked_child() {
  for (Tally* tally = tallies; tally != nullptr; tally = tally->next) {
    const auto [name, next] = std::pair(tally->name, tally->next);
    new (tally) Tally{name, next};
  }
}

bool report::has_calls() {
  Index calls = 0;
  for_each_routine([&](const Tally& tally, Precision precision) {
    calls += ever(tally, precision).all_calls();
  });
  return calls > 0;
}

Totals report::totals(std::string_view routine) {
  Totals sum;
  for_each_routine([&](const Tally& tally, Precision precision) {
    if (routine.empty() || routine == plain_name(tally.name, precision))
      sum.add(since_reset(tally, precision));
  });
  return sum;
}

std::string report::to_json(std::span<const DeviceStats> devices) {
  json::Object routines(",\n              ");
  for_each_routine([&](const Tally& tally, Precision precision) {
    const Totals sum = since_reset(tally, precision);
    if (sum.all_calls() > 0) routines.add(plain_name(tally.name, precision), routine_json(sum));
  });

  json::Array device_list(",\n             ");
  for (const DeviceStats& device : devices) device_list.add(device_json(device));

  return json::Object(",\n ")
      .add("version", format_version)
      .add("routines", routines.text())
      .add("devices", device_list.text())
      .text();
}

}  // namespace tileblas
