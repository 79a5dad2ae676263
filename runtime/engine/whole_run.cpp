#include "runtime/engine/whole_run.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/device_error.hpp"
#include "runtime/engine/workers.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

/// Small pages would take longer to fault in and to free than a result takes to copy.
Buffer map_huge_pages(Index bytes) {
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(memory), [bytes](std::byte* start) { munmap(start, bytes); }};
}

bool changes(const WholeTask::Step& step, ConstMatrix x) {
  if (const auto* inspection = std::get_if<WholeTask::Inspection>(&step))
    return inspection->goes_back && overlap(inspection->on_device, x);
  const auto& launch = std::get<Launch>(step);
  return overlap(launch.c, x) || (needs_solver(launch.kernel.operation) &&
                                  (overlap(launch.values, x) || overlap(launch.right_vectors, x)));
}

/// The device memory that a task takes, with its kernels' workspace. Nothing if the device cannot
/// run one of them at that size.
std::optional<Index> bytes_for(const WholeTask& task, Device& device) {
  for (const auto& [from, to] : task.uploads) {
    if (std::max(from.rows, from.cols) >= std::numeric_limits<Note>::max() / 2) return std::nullopt;
  }
  Index workspace = 0;
  for (const auto& step : task.steps) {
    const Launch* const launch = std::get_if<Launch>(&step);
    if (launch == nullptr || !needs_solver(launch->kernel.operation)) continue;
    const std::optional<Index> wanted = check(device.workspace_bytes(*launch));
    if (!wanted) return std::nullopt;
    workspace = std::max(workspace, *wanted);
  }
  return task.bytes + workspace;
}

Outcome on_a_device_with_room(const WholeStage& stage, CallContext& call, bool runs) {
  Workers workers(call);
  workers.features = {Feature::elements, Feature::solver};
  std::optional<Outcome> setback;
  log::Line shortage;
  for (workers.fill(1); !workers.all.empty() && !call.is_shut_down; workers.fill(1)) {
    const Worker worker = std::exchange(workers.all, {}).front();
    if (call.wants_card_alone && call.pool.spec(worker.id).is_shared()) {
      setback = Outcome::busy;
      continue;
    }
    try {
      ActiveDevice& active = call.pool.active(worker.id);
      const std::optional<Index> bytes = bytes_for(stage.outline(), active.device());
      if (!bytes && stage.has_form_in_tiles) return Outcome::no_memory;
      if (!bytes) return log_refusal({"cuSOLVER refuses its sizes"});
      if (*bytes > worker.budget) {
        setback = Outcome::no_memory;
        shortage = log::Line("a call of size ", stage.size, " needs ", *bytes,
                             " bytes on one device, and ", call.pool.spec(worker.id).label, " has ",
                             worker.budget, " free within TILEBLAS_MEMORY");
        continue;
      }
      if (!runs) return Outcome::done;
      WholeRun run(stage, call.cpu_kernel, active, *bytes);
      const std::optional<Refusal> refusal = run.run(call.is_shut_down);
      call.pool.record(worker.id, run.stats());
      if (refusal) return call.is_shut_down ? Outcome::shut_down : log_refusal(*refusal);
      call.spent_memory = run.take_spent_memory();
      return Outcome::done;
    } catch (const DeviceError& error) {
      setback = Outcome::failed;
      call.pool.fail(worker.id, error);
    }
  }
  if (setback == Outcome::no_memory && !stage.has_form_in_tiles)
    log::limit("no room on a device", shortage.view(), "; ", log::on_the_cpu);
  return call.is_shut_down ? Outcome::shut_down : setback.value_or(workers.shortage());
}

}  // namespace

Outcome run_whole_stage(const WholeStage& stage, CallContext& call) {
  return on_a_device_with_room(stage, call, /*runs=*/true);
}

Outcome rehearse_whole_stage(const WholeStage& stage, CallContext& call) {
  return on_a_device_with_room(stage, call, /*runs=*/false);
}

WholeRun::WholeRun(const WholeStage& stage, CpuKernel cpu_kernel, ActiveDevice& active, Index bytes)
    : active_(active) {
  active.reserve({.workspace_bytes = bytes});
  task_ = stage.lay_out({active.workspace(), cpu_kernel});
  resources_ = {cpu_kernel, active.workspace() + task_.bytes};
  stats_.peak_bytes = active.held_bytes();
}

std::optional<Refusal> WholeRun::run(const std::atomic<bool>& interrupted) {
  const Index bytes = task_.result_bytes();
  landing_ = map_huge_pages(bytes);
  for (std::byte* place = landing_.get(); const WholeTask::Result& result : task_.results) {
    std::size_t final_from = task_.steps.size();
    while (final_from > 0 && !changes(task_.steps[final_from - 1], result.on_device)) --final_from;
    landings_.push_back({device_layout(result.on_device, place), final_from});
    place += device_bytes(result.on_device);
  }

  for (const WholeTask::Upload& operand : task_.uploads) {
    stats_.bytes_up += operand.to.tile.value_bytes();
    start_upload(operand);
    // A unit diagonal is not stored, but it sets the scale.
    const int exponent =
        std::max(finish_transfers(), operand.to.diag == Diag::unit ? 0 : exponent_of_zero);
    if (exponent != exponent_of_zero && !is_moderate(exponent, operand.from.precision))
      return Refusal{"an operand has an Inf, a NaN or an extreme scale"};
  }
  // The staging threads have nothing else to do while the kernels run.
  landing_pages_.emplace(Matrix{landing_.get(), Precision::s, bytes / 4, 1, bytes / 4});
  active_.stager().when_idle(landing_pages_->spans(),
                             [this](Index span) { landing_pages_->fault_in(span); });
  for (std::size_t i = 0; i < task_.steps.size(); ++i) {
    if (interrupted) return Refusal{"the process is exiting"};
    if (const Launch* launch = std::get_if<Launch>(&task_.steps[i])) {
      waiting_.push_back(*launch);
      continue;
    }
    compute(i);
    if (const auto refusal = inspect(std::get<WholeTask::Inspection>(task_.steps[i])))
      return refusal;
  }
  compute(task_.steps.size());
  if (!are_results_finite_) return Refusal{"a result overflows"};

  active_.stager().cancel();
  task_.report(0);
  for (std::size_t i = 0; i < landings_.size(); ++i) task_.results[i].write(landings_[i].copy);
  ++stats_.tasks;
  return std::nullopt;
}

// A result travels while it is being checked.
void WholeRun::compute(std::size_t step) {
  start_landings(step - waiting_.size());
  if (!waiting_.empty()) {
    Fence& fence = active_.first_fence(urgent_lane);
    check(active_.device().launch(urgent_lane, waiting_, resources_, fence));
    check(fence.wait());
    waiting_.clear();
  }
  if (step == task_.steps.size()) start_landings(step);
  are_results_finite_ &= finish_transfers() != exponent_of_infinity;
}

std::optional<Refusal> WholeRun::inspect(const WholeTask::Inspection& inspection) {
  if (!inspection.is_needed()) return std::nullopt;
  inspected_.resize(device_bytes(inspection.on_device));
  const Matrix copy = device_layout(inspection.on_device, inspected_.data());
  start_download(inspection.on_device, copy);
  finish_transfers();
  if (const std::optional<Refusal> refusal = inspection.judge(copy)) return refusal;
  if (inspection.goes_back) start_upload({copy, {inspection.on_device}});
  finish_transfers();
  return std::nullopt;
}

void WholeRun::start_landings(std::size_t step) {
  for (std::size_t i = 0; i < landings_.size(); ++i) {
    Landing& landing = landings_[i];
    if (landing.final_from > step || std::exchange(landing.has_left, true)) continue;
    start_download(task_.results[i].on_device, landing.copy);
    stats_.bytes_down += landing.copy.value_bytes();
  }
}

// Columns that are too long for the staging ring go in bands. `start` begins a band's transfer, and
// shows each of its chunks to `scan` while that is in the cache.
void WholeRun::start_in_bands(Matrix on_device, auto start) {
  const auto scan = [this](ConstMatrix chunk) {
    const int exponent = greatest_exponent(chunk);
    int known = greatest_exponent_;
    while (exponent > known && !greatest_exponent_.compare_exchange_weak(known, exponent)) {
    }
  };
  // Transfers in one direction end in turn, and never on two threads at once.
  const auto done = [this](Status status) {
    if (status_.ok()) status_ = status;
    --bands_left_;
    has_arrived_.notify();
  };
  const bool is_strided =
      on_device.rows > max_tile_edge || on_device.ld != device_layout(on_device, nullptr).ld;
  for_each_band(on_device, [&](Block band) {
    ++bands_left_;
    start(band, scan, done, is_strided);
  });
}

int WholeRun::finish_transfers() {
  for (auto seen = has_arrived_.count(); bands_left_ > 0; seen = has_arrived_.count())
    has_arrived_.wait(seen);
  check(status_);
  return greatest_exponent_.exchange(exponent_of_zero);
}

void WholeRun::start_upload(const WholeTask::Upload& operand) {
  start_in_bands(operand.to.tile, [&](Block band, auto scan, auto done, bool is_strided) {
    const auto fill = [=](Index chunk, Matrix staged) {
      const ConstMatrix from = operand.from.block(band);
      Output to = operand.to;
      to.tile = staged;
      to.diagonal_row = chunk * columns_per_chunk(from) - band.row;
      pack_with_zeros(chunk_of(from, chunk), to);
      scan(staged);
    };
    active_.stager().upload(fill, operand.to.tile.block(band), done, is_strided);
  });
}

void WholeRun::start_download(Matrix from, Matrix to) {
  start_in_bands(from, [&](Block band, auto scan, auto done, bool is_strided) {
    const auto deliver = [=](Index chunk, ConstMatrix staged) {
      pack(staged, chunk_of(to.block(band), chunk), Stores::bypassing_cache);
      scan(staged);
    };
    active_.stager().download(from.block(band), deliver, done, is_strided);
  });
}

}  // namespace tileblas
