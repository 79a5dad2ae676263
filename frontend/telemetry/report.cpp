#include "frontend/telemetry/report.hpp"

#include <memory>
#include <new>
#include <numeric>
#include <utility>

#include "frontend/telemetry/json.hpp"

namespace tileblas {
namespace {

constexpr int format_version = 1;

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

void append_routine(report::Text& json, const Totals& totals) {
  append(json, R"({"calls": )", totals.all_calls(), R"(, "offloaded": )", totals.offloaded(),
         R"(, "flops": )", totals.flops, R"(, "seconds": )", totals.seconds(),
         R"(, "declined": {)");
  const char* separator = "";
  for (const auto& [route, name, meaning, cure] : routes) {
    const Index count = totals.calls[static_cast<int>(route)];
    if (count > 0 && route != Route::offloaded)
      append(json, std::exchange(separator, ", "), '"', name, "\": ", count);
  }
  json += "}}";
}

void append_device(report::Text& json, const DeviceStats& device) {
  json += R"({"name": )";
  json::append_string(json, device.name);
  for (const auto& [name, count] : {std::pair{"tasks", device.tasks},
                                    {"bytes_up", device.bytes_up},
                                    {"bytes_down", device.bytes_down},
                                    {"bytes_peer", device.bytes_peer},
                                    {"bytes_reused", device.bytes_reused},
                                    {"hits", device.hits},
                                    {"misses", device.misses},
                                    {"evictions", device.evictions},
                                    {"peak_bytes", device.peak_bytes}}) {
    append(json, ", \"", name, "\": ", count);
  }
  append(json, R"(, "emulated_flops": )", device.emulated_flops, R"(, "refused_flops": )",
         device.refused_flops, '}');
}

}  // namespace

Index Totals::all_calls() const { return std::reduce(calls.begin(), calls.end()); }

Tally* report::prepare(ThreadState& thread, const PublicRoutine& routine) noexcept {
  if (thread.number == 0) thread.number = ++threads;
  Tally* known = routine.tally;
  if (known != nullptr) return known;
  std::unique_ptr<Tally> tally(new (std::nothrow) Tally{&routine});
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
    const auto [routine, next] = std::pair(tally->routine, tally->next);
    new (tally) Tally{routine, next};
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
    if (routine.empty() || routine == plain_name(tally.routine->name_in(precision), precision))
      sum.add(since_reset(tally, precision));
  });
  return sum;
}

void report::write(std::span<const DeviceStats> devices, Text& json) {
  json.clear();
  append(json, R"({"version": )", format_version, ",\n \"routines\": {");
  const char* separator = "";
  for_each_routine([&](const Tally& tally, Precision precision) {
    const Totals sum = since_reset(tally, precision);
    if (sum.all_calls() == 0) return;
    append(json, std::exchange(separator, ",\n              "), '"', letter(precision),
           tally.routine->name_in(precision), "\": ");
    append_routine(json, sum);
  });
  json += "},\n \"devices\": [";
  for (const DeviceStats& device : devices) {
    if (&device != devices.data()) json += ",\n             ";
    append_device(json, device);
  }
  json += "]}";
}

}  // namespace tileblas
