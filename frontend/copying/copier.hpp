// Which COPY calls are shared among threads of the host. docs/copying.md states the rules.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "frontend/copying/copy_team.hpp"
#include "frontend/copying/copy_trials.hpp"
#include "frontend/settings/live_settings.hpp"

namespace tileblas {

/// Safe from any thread.
class Copier {
 public:
  using Clock = std::chrono::steady_clock;

  /// It follows a call to its end.
  struct Attempt {
    bool is_made = false;          ///< If not, the CPU library must make it.
    CopyTrials* trials = nullptr;  ///< Set if it is timed.
    Clock::time_point start;
  };

  explicit Copier(const LiveSettings& settings) : settings_(settings) {}

  /// A shorter copy takes about as long as handing it out.
  static bool is_large(const StridedCopy& copy) {
    return copy.size >= (copy.is_contiguous() ? Index{64} << 10 : Index{16} << 10) /
                            element_bytes(copy.precision);
  }

  /// For a large copy, which the CPU library would make with `cpu_function`.
  Attempt try_sharing(const StridedCopy& copy, const void* cpu_function) noexcept;
  /// Returns the time that it saved.
  std::chrono::nanoseconds learn(const StridedCopy& copy, const Attempt& attempt) noexcept;

 private:
  struct OpenMp {
    int (*is_in_parallel)();
    int (*count_threads)(void* place);  ///< Only LLVM's and Intel's have it.
  };

  int threads_for(const StridedCopy& copy, const void* cpu_function);
  bool is_in_a_parallel_region();
  bool has_other_callers(Clock::time_point now);

  const LiveSettings& settings_;
  std::atomic<const void*> last_caller_ = nullptr;
  std::atomic<Clock::time_point> callers_changed_{};

  std::mutex mutex_;  ///< Never waited for.
  std::optional<int> cores_;
  std::optional<std::uint64_t> generation_;  ///< The loader's, when these were found.
  std::vector<OpenMp> runtimes_;
  /// By the order of the bytes, and by whether the source and the target are strided.
  std::map<std::tuple<int, bool, bool>, CopyTrials> trials_;
  Clock::time_point last_end_;
  CopyTeam team_;
};

}  // namespace tileblas
