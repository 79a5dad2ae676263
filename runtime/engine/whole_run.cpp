#include "runtime/engine/whole_run.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "runtime/device_error.hpp"
#include "runtime/staging/host_copy.hpp"
#include "runtime/support/log.hpp"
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

/// Near the ends of the range of exponents, LAPACK first scales a matrix, and cuSOLVER may not.
bool is_moderate(int exponent, Precision precision) {
  return exponent == exponent_of_zero ||
         std::abs(exponent) < (real_part(precision) == Precision::s ? 48 : 384);
}

bool decline(const char* why) {
  log::info("leaving the call to the CPU library, since ", why);
  return false;
}

}  // namespace

std::optional<Index> bytes_for_whole_task(const Problem& problem, Device& device) {
  const WholeTask task = outline_of(problem);
  Index workspace = 0;
  for (const Launch& launch : task.launches) {
    const std::optional<Index> wanted = check(device.workspace_bytes(launch));
    if (!wanted) {
      decline("cuSOLVER refuses its sizes");
      return std::nullopt;
    }
    workspace = std::max(workspace, *wanted);
  }
  return task.bytes + workspace;
}

WholeRun::WholeRun(const Problem& problem, ActiveDevice& active, Index bytes)
    : active_(active), cpu_kernel_(problem.cpu_kernel) {
  active.reserve({.workspace_bytes = bytes});
  task_ = problem.lay_out(active.workspace());
  stats_.peak_bytes = active.arena_bytes();
}

bool WholeRun::run(const std::atomic<bool>& interrupted) {
  const Index bytes = task_.result_bytes();
  landing_ = map_huge_pages(bytes);
  std::vector<Matrix> copies;
  for (std::byte* place = landing_.get(); const WholeTask::Result& result : task_.results) {
    copies.push_back(device_layout(result.on_device, place));
    place += device_bytes(result.on_device);
  }

  for (const WholeTask::Upload& operand : task_.uploads) {
    if (!upload(operand)) return decline("an operand has an Inf, a NaN or an extreme scale");
  }
  // The staging threads have nothing else to do while the kernels run.
  landing_pages_.emplace(Matrix{landing_.get(), Precision::s, bytes / 4, 1, bytes / 4});
  active_.stager().when_idle(landing_pages_->spans(),
                             [this](Index span) { landing_pages_->fault_in(span); });
  for (std::size_t i = 0; i < task_.launches.size(); ++i) {
    const Launch& launch = task_.launches[i];
    if (interrupted) return false;
    if (i == task_.launch_to_inspect && !download(launch.c, std::nullopt))
      return decline("a matrix overflows");
    if (!compute(launch)) return decline("a matrix is not definite, or a solver did not converge");
  }
  for (std::size_t i = 0; i < copies.size(); ++i) {
    if (!download(task_.results[i].on_device, copies[i])) return decline("a result overflows");
    stats_.bytes_down += copies[i].value_bytes();
  }

  active_.stager().cancel();
  task_.report_success();
  for (std::size_t i = 0; i < copies.size(); ++i) task_.results[i].write(copies[i]);
  ++stats_.tasks;
  return true;
}

// Columns that are too long for the staging ring go in bands. `start` begins a band's transfer, and
// shows each of its chunks to `inspect`. The result is the greatest exponent in any of them.
int WholeRun::transfer_in_bands(Matrix on_device, auto start) {
  const auto inspect = [this](ConstMatrix chunk) {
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
  greatest_exponent_ = exponent_of_zero;
  bands_left_ = ceil_div(on_device.rows, max_tile_edge);
  const bool is_strided = bands_left_ > 1 || on_device.ld != device_layout(on_device, nullptr).ld;
  for (Index top = 0; top < on_device.rows; top += max_tile_edge) {
    const Block band{top, 0, std::min(max_tile_edge, on_device.rows - top), on_device.cols};
    start(band, inspect, done, is_strided);
  }
  for (auto seen = has_arrived_.count(); bands_left_ > 0; seen = has_arrived_.count())
    has_arrived_.wait(seen);
  check(status_);
  return greatest_exponent_;
}

// The values are inspected on their way, while they are in the cache.
bool WholeRun::upload(const WholeTask::Upload& operand) {
  const Matrix whole = operand.to.tile;
  stats_.bytes_up += whole.value_bytes();
  const auto start = [&](Block band, auto inspect, auto done, bool is_strided) {
    const auto fill = [=, &operand](Index chunk, Matrix staged) {
      const ConstMatrix from = operand.from.block(band);
      Output to = operand.to;
      to.tile = staged;
      to.diagonal_row = chunk * columns_per_chunk(from) - band.row;
      pack_with_zeros(chunk_of(from, chunk), to);
      inspect(staged);
    };
    active_.stager().upload(fill, whole.block(band), done, is_strided);
  };
  return is_moderate(transfer_in_bands(whole, start), whole.precision);
}

bool WholeRun::download(Matrix from, std::optional<Matrix> to) {
  const auto start = [&](Block band, auto inspect, auto done, bool is_strided) {
    const auto deliver = [=](Index chunk, ConstMatrix staged) {
      if (to) pack(staged, chunk_of(to->block(band), chunk), Stores::bypassing_cache);
      inspect(staged);
    };
    active_.stager().download(from.block(band), deliver, done, is_strided);
  };
  return transfer_in_bands(from, start) != exponent_of_infinity;
}

// Each kernel is awaited, since the next must not see the output of one that has failed.
bool WholeRun::compute(Launch launch) {
  launch.on_cpu = cpu_kernel_;
  launch.workspace = active_.workspace() + task_.bytes;
  Fence& fence = active_.fence(urgent_lane, 0);
  check(active_.device().launch(urgent_lane, {&launch, 1}, fence));
  check(fence.wait());
  if (launch.notes.empty()) return true;
  download(as_column(launch.notes.first(1)), as_column({&note_, 1}));
  return note_ == 0;
}

}  // namespace tileblas
