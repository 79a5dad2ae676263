#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "runtime/engine/call_context.hpp"
#include "runtime/problem.hpp"
#include "runtime/staging/host_copy.hpp"
#include "runtime/staging/output_pages.hpp"
#include "runtime/support/event_count.hpp"

namespace tileblas {

/// Tries the devices in turn, until one has room and does not fail.
Outcome run_whole_stage(const WholeStage& stage, CallContext& call);

/// Gives `done` if it finds a device with room, and runs nothing.
Outcome rehearse_whole_stage(const WholeStage& stage, CallContext& call);

/// One attempt at a whole task, on one device. Its failures are thrown as `DeviceError`.
class WholeRun {
 public:
  WholeRun(const WholeStage& stage, CpuKernel cpu_kernel, ActiveDevice& active, Index bytes);
  WholeRun(const WholeRun&) = delete;
  WholeRun& operator=(const WholeRun&) = delete;
  ~WholeRun() { active_.quiesce(); }

  /// After a refusal, none of the caller's memory is written.
  std::optional<Refusal> run(const std::atomic<bool>& interrupted);

  const DeviceStats& stats() const { return stats_; }
  /// Only after a run that succeeded.
  Buffer take_spent_memory() { return std::move(landing_); }

 private:
  /// A result on its way to the host.
  struct Landing {
    Matrix copy;
    std::size_t final_from = 0;  ///< The step after the last that changes it.
    bool has_left = false;
  };

  /// Runs the launches that come just before that step.
  void compute(std::size_t step);
  std::optional<Refusal> inspect(const WholeTask::Inspection& inspection);

  void start_upload(const WholeTask::Upload& operand);
  void start_download(Matrix from, Matrix to);
  /// Of the results that no step from that one on changes.
  void start_landings(std::size_t step);
  void start_in_bands(Matrix on_device, auto start);
  /// Gives the greatest exponent in all that has travelled since the last time.
  int finish_transfers();

  ActiveDevice& active_;
  WholeTask task_;
  Resources resources_;
  Buffer landing_;  ///< For the results.
  std::optional<OutputPages> landing_pages_;
  std::vector<Landing> landings_;
  std::vector<Launch> waiting_;  ///< For the next `compute`.
  std::vector<std::byte> inspected_;
  DeviceStats stats_;

  bool are_results_finite_ = true;

  // Of the matrices that are travelling, all in one direction.
  std::atomic<Index> bands_left_ = 0;
  std::atomic<int> greatest_exponent_ = exponent_of_zero;
  Status status_;
  EventCount has_arrived_;
};

}  // namespace tileblas
