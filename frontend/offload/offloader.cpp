#include "frontend/offload/offloader.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>

#include "frontend/keeping/process_survey.hpp"
#include "frontend/loader/loader.hpp"
#include "frontend/machine/device_selection.hpp"
#include "frontend/machine/host_memory.hpp"
#include "frontend/machine/programs_cublas.hpp"
#include "frontend/state/last_thread.hpp"
#include "frontend/state/thread_state.hpp"
#include "runtime/devices/cuda/driver_errors.hpp"
#include "runtime/support/path.hpp"
#include "runtime/support/stopwatch.hpp"

namespace tileblas {
namespace {

/// libblas.so.3 lies among the modules, and libtileblas.so beside their folder.
std::filesystem::path module_folder() {
  const std::filesystem::path file = own_file();
  const bool is_libblas = file.filename().native().starts_with("libblas.");
  return is_libblas ? file.parent_path() : join(file.parent_path(), "tileblas");
}

/// CUDA, cuBLAS and hwloc have variables that name files to write and libraries to load.
bool has_untrusted_variables() {
  if (getauxval(AT_SECURE) == 0) return false;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    for (const char* prefix : {"CUDA_", "CUBLAS", "CUSOLVER", "NV", "HWLOC_"}) {
      if (std::string_view(*entry).starts_with(prefix)) return true;
    }
  }
  return false;
}

/// Using more than there is would get the process killed, where the CPU library works in place.
bool has_room_for_results(const Stage& stage) {
  const auto* whole = std::get_if<WholeStage>(&stage);
  // The caller's own arrays for them may have no pages yet.
  const Index wanted = whole != nullptr ? 2 * whole->outline().result_bytes() : 0;
  // Finding out takes as long as copying a few MiB.
  if (wanted < Index{64} << 20 || wanted <= host_bytes_left()) return true;
  if (whole->has_form_in_tiles) return false;
  log::limit("no room on the host", "a call of size ", whole->size, " needs ", wanted,
             " bytes of host memory for its results; ", log::on_the_cpu);
  return false;
}

Route route_after(Outcome outcome) {
  switch (outcome) {
    case Outcome::done: return Route::offloaded;
    case Outcome::no_device: return Route::no_device;
    case Outcome::no_memory: return Route::no_memory;
    case Outcome::busy: return Route::busy;
    case Outcome::tiny_tiles: return Route::tiny_tiles;
    case Outcome::unsupported: return Route::unsupported;
    case Outcome::check_failed: return Route::check_failed;
    case Outcome::shut_down: return Route::exiting;
    default: return Route::failed;
  }
}

}  // namespace

Offloader::Offloader(const LiveSettings& settings, Lifecycle& lifecycle, Telemetry& telemetry,
                     void (*renew_exit_handler)())
    : settings_(settings),
      lifecycle_(lifecycle),
      telemetry_(telemetry),
      renew_exit_handler_(renew_exit_handler),
      engine_({.before_cpu = [this] { lifecycle_.let_the_process_end(); }}) {}

Route Offloader::run(const Description& call, CpuKernel cpu_kernel, Keeping* keeping,
                     bool wants_card_alone) {
  const bool is_kept = keeping != nullptr && keeping->is_kept();
  const auto attempt = [&](Stages stages) {
    return run(call, {std::move(stages), cpu_kernel, is_kept ? &keeping->operand : nullptr,
                      wants_card_alone});
  };
  if (is_kept && keeping->is_thin) return attempt({call.thin_stage()});
  // A whole task comes first, unless TILEBLAS_TILE asks for tiles that would cut it.
  if (const std::optional<Index> edge = settings_.get()->tile; edge && *edge < call.shape().k) {
    if (Stages tiled = call.stages_in_tiles(); !tiled.empty() && call.suits_tiles())
      return attempt(std::move(tiled));
  }
  const Route route = attempt(call.stages());
  Stages tiled = route == Route::no_memory ? call.stages_in_tiles() : Stages();
  if (tiled.empty()) return route;
  return call.suits_tiles() ? attempt(std::move(tiled)) : Route::unsupported;
}

Route Offloader::run(const Description& call, const Problem& problem) {
  const SettingsSnapshot settings = settings_.get();
  const std::shared_ptr<Trace> trace = telemetry_.trace();
  if (!std::ranges::all_of(problem.stages, has_room_for_results)) return Route::no_memory;
  ++calls_in_flight_;
  const auto start = std::chrono::steady_clock::now();
  std::chrono::nanoseconds opening{};
  // Any rule but `auto` is for results that repeat.
  const Tuning tuning{settings->memory, settings->tile, settings->peer, settings->math,
                      settings->offload.mode == OffloadRule::automatic};
  const Outcome outcome = engine_.run(problem, tuning, &opening);
  --calls_in_flight_;
  ThreadState::get().startup_time += opening;
  // Nothing may throw from here on: the CPU would make the call a second time.
  if (trace) trace->record_call(call, {start, std::chrono::steady_clock::now() - start});
  return route_after(outcome);
}

// Ours are opened first, so that any later context is the program's.
Clearance Offloader::prepare_for_watching() {
  if (std::ranges::none_of(*devices(), &DeviceSpec::reads_pageable_memory)) return {};
  const std::optional<MemoryCap> cap = settings_.get()->memory;
  const Stopwatch opening(ThreadState::get().startup_time);
  ++calls_in_flight_;
  const char* obstacle = engine_.open_for_watching(cap);
  --calls_in_flight_;
  if (obstacle == nullptr && count_cuda_contexts() != cuda_.get().module->open_contexts())
    obstacle = programs_kernels;
  return {obstacle, /*yields_to_cuda=*/true};
}

std::shared_ptr<const DeviceList> Offloader::devices() {
  std::unique_lock lock(mutex_);
  if (selection_) return selection_;
  const int changes = changes_;
  lock.unlock();

  last_thread::note_own_threads();
  const Stopwatch finding(ThreadState::get().startup_time);
  const SettingsSnapshot settings = settings_.get();
  const std::optional<Cuda> cuda =
      wants_gpus(*settings) ? wait_for_cuda(settings->timeout) : Cuda{};
  if (!cuda) return std::make_shared<DeviceList>();
  return searcher_.call([&] { return find_devices(*settings, *cuda, changes); });
}

void Offloader::forget_devices() noexcept {
  const std::scoped_lock lock(mutex_);
  selection_.reset();
  ++changes_;
  engine_.release_soon();
}

void Offloader::shut_down() {
  engine_.shut_down();
  searcher_.flush_for(longest_wait_at_exit);
}

/// Starts CUDA the first time. Nothing if the driver does not answer.
std::optional<Cuda> Offloader::wait_for_cuda(std::chrono::seconds timeout) {
  std::unique_lock lock(mutex_);
  if (!cuda_.valid()) {
    cuda_ = searcher_.submit([this] { return start_cuda(); });
    cuda_deadline_ = std::chrono::steady_clock::now() + timeout;
  }
  const auto [cuda, deadline] = std::pair(cuda_, cuda_deadline_);
  lock.unlock();

  if (const SignalsAllowed while_waiting; cuda.wait_until(deadline) != std::future_status::ready) {
    log::setback("going on without", "cannot use the GPUs: ", no_answer);
    return std::nullopt;
  }
  return cuda.get();
}

Cuda Offloader::start_cuda() {
  if (lifecycle_.is_exiting()) return {};
  if (!lifecycle_.may_use_cuda()) return {.problem = forked_after_cuda};
  if (has_untrusted_variables()) {
    return {
        .problem =
            "this program is set-user-ID or set-group-ID, and its environment would steer CUDA; "
            "unset the variables that begin with CUDA_, CUBLAS, CUSOLVER, NV or HWLOC_"};
  }
  is_starting_cuda_ = true;
  lifecycle_.set_cuda_started(true);
  Cuda cuda;
  try {
    cuda = load_cuda(module_folder(), programs_cublas(), renew_exit_handler_);
  } catch (const std::exception&) {
    cuda.problem = "out of memory";  // Short enough to need none.
  }
  lifecycle_.set_cuda_started(!cuda.pci_addresses.empty());
  is_starting_cuda_ = false;
  return cuda;
}

std::shared_ptr<const DeviceList> Offloader::find_devices(const Settings& settings,
                                                          const Cuda& cuda, int changes) {
  std::unique_lock lock(mutex_);
  if (selection_) return selection_;
  lock.unlock();

  const auto found = std::make_shared<DeviceList>(
      select_devices(settings, survey_machine(settings, cuda, module_folder())));
  for (DeviceSpec& spec : *found) instrument(spec);
  if (!found->empty()) engine_.select(*found);

  lock.lock();
  if (changes == changes_) selection_ = found;
  return found;
}

/// Makes the device's first opening renew our exit handler, and adds the device to the trace.
void Offloader::instrument(DeviceSpec& spec) {
  const std::shared_ptr<Trace> trace = telemetry_.trace();
  const int track = trace ? trace->add_device(spec.label) : 0;
  spec.open = [this, open = spec.open, label = spec.label, trace, track] {
    OpenedDevice device = open();
    if (const std::scoped_lock lock(mutex_); !ever_opened_.contains(label)) {
      renew_exit_handler_();
      if (device.value) ever_opened_.insert(label);
    }
    if (trace && device.value) device.value = traced(std::move(device.value), trace, track);
    return device;
  };
}

}  // namespace tileblas
