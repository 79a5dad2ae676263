// The counts behind the summary of `tileblas run`. They lie in a file that all the program's
// processes map, so a call counts however its process ends: by `_exit`, `exec` or a signal.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <string_view>

#include "frontend/route.hpp"
#include "frontend/telemetry/files.hpp"
#include "runtime/matrix.hpp"

namespace tileblas {

/// A file of zeros is a valid one.
struct RunCounts {
  /// Python gives, in place of a folder, the link in /proc to a file that has no name. That goes
  /// with its process, however that ends.
  static Path file_in(std::string_view folder);

  struct Unmapper {
    void operator()(RunCounts* counts) const;
  };
  using Mapping = std::unique_ptr<RunCounts, Unmapper>;
  /// Null if the folder has no such file.
  static Mapping map(std::string_view folder);

  struct Call {
    std::optional<Route> route;  ///< Nothing for a routine that we only time.
    Index count = 1;             ///< More for a batch.
    double flops = 0;
    std::chrono::nanoseconds saved{};
  };

  /// Callers are spread over several of these, so that they seldom write the same cache line.
  struct alignas(64) Shard {
    std::array<std::atomic<Index>, routes.size()> calls;
    std::atomic<double> flops;
    std::atomic<Index> saved_nanoseconds;
    std::atomic<Index> nanoseconds_with_flops;
    std::atomic<Index> offloaded_nanoseconds;
    std::atomic<Index> cpu_nanoseconds;
    std::atomic<Index> startup_nanoseconds;
  };

  using Name = std::array<char, 8>;  ///< Padded with zeros.
  struct Routine {
    alignas(8) std::atomic<Name> name;
    std::array<Shard, 8> shards;
  };

  /// `caller` is a number that the thread took from `callers`. `time` is without `startup`.
  void add(Precision precision, std::string_view routine, unsigned caller, const Call& call,
           std::chrono::nanoseconds time, std::chrono::nanoseconds startup);

  std::atomic<unsigned> callers;  ///< The threads, of all processes, that have made a call.
  std::atomic<unsigned> processes;
  bool skips_tiny_calls;  ///< Timing them would slow a program that may never ask for a summary.
  std::atomic<bool> has_obstacle_to_keeping;
  std::array<char, 256> obstacle_to_keeping;  ///< The first, padded with zeros.
  std::array<Routine, 512> routines;
};

}  // namespace tileblas
