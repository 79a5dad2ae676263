#include "frontend/process/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <tuple>

#include "blas/programs/programs.hpp"
#include "frontend/cpu_library/cpu_kernel.hpp"
#include "frontend/cpu_library/loaded_objects.hpp"
#include "frontend/machine/device_selection.hpp"
#include "frontend/process/caller_state.hpp"
#include "runtime/devices/cuda/driver_errors.hpp"

namespace tileblas {
namespace {

/// libblas.so.3 lies among the modules, and libtileblas.so beside their folder.
std::filesystem::path module_folder() {
  const std::filesystem::path file = own_file();
  const bool is_libblas = file.filename().native().starts_with("libblas.");
  return is_libblas ? file.parent_path() : file.parent_path() / "tileblas";
}

Route route_after(Outcome outcome) {
  switch (outcome) {
    case Outcome::done: return Route::offloaded;
    case Outcome::no_device: return Route::no_device;
    case Outcome::no_memory: return Route::no_memory;
    case Outcome::shut_down: return Route::exiting;
    default: return Route::failed;
  }
}

/// Runs after the program's exit handlers and static destructors.
[[gnu::destructor]] void at_unload() {
  if (Process* process = Process::existing()) process->unload();
}

}  // namespace

Process& Process::create() noexcept {
  const CallerState preserved;
  // Unlike a static's guard, pthread_once survives a fork in the middle of it.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    guard_loader_against_fork();
    pthread_atfork(nullptr, nullptr, replace_in_forked_child);
    instance_ = new Process;
  });
  return *instance_;
}

// The parent's state is abandoned: its threads are not here, and its locks may be held for ever.
void Process::replace_in_forked_child() {
  if (const Process* parent = instance_) instance_ = new Process(*parent);
}

bool Process::set(std::string_view name, std::string_view value) {
  const std::scoped_lock lock(mutex_);
  if (variable_name(name) == "TILEBLAS_CPU_BLAS" && has_cpu_blas_) {
    log::warn("ignoring TILEBLAS_CPU_BLAS=", value, "; it cannot change after the first BLAS call");
    return false;
  }
  const Settings& old = settings();
  if (!settings_.set(name, value)) return false;
  if (Engine* engine = engine_) {
    const Settings& now = settings();
    engine->retune(now.memory, now.tile, now.peer);
    const auto selection = [](const Settings& s) {
      return std::tie(s.devices, s.divides_gpus, s.threads, s.math, s.trace);
    };
    if (selection(now) != selection(old)) {
      advisor_.forget_devices();
      engine->forget_devices();
    }
  }
  return true;
}

const std::string& Process::settle_cpu_blas() {
  has_cpu_blas_ = true;
  return settings().cpu_blas;
}

Route Process::offload(const Call& call) noexcept {
  const CallerState preserved;
  try {
    const bool is_automatic = settings().offload.mode == OffloadRule::automatic;
    if (const Route route = is_automatic ? advise(call) : Route::offloaded;
        route != Route::offloaded)
      return route;
    if (const auto& devices = settings().devices; devices && devices->empty())
      return Route::no_device;
    if (exiting_thread_.load() != std::thread::id()) {
      let_the_process_end();
      return Route::exiting;
    }
    if (is_called_by_loader()) return Route::loading;
    if (is_automatic && !advisor_.knows_devices()) {
      start_engine().find_devices();
      if (const Route route = advisor_.reconsider(call); route != Route::offloaded) return route;
    }
    return run_on_devices(call);
  } catch (const std::exception& error) {
    log::setback(concat("cannot start: ", error.what()), "computing on the CPU");
    return Route::failed;
  }
}

Route Process::advise(const Call& call) {
  if (!wants_gpus(settings())) return rule_of_thumb(call);
  const Engine* engine = engine_;
  return advisor_.decide(call, engine != nullptr && engine->is_warm());
}

Route Process::run_on_devices(const Call& call) {
  Engine& engine = engine_ != nullptr ? *engine_ : start_engine();
  const std::shared_ptr<Trace> timeline = trace();
  const Problem problem = problem_of(call);
  // A time that includes start-up, or the wait for another thread's call, says little of this one.
  const bool is_typical = offloads_in_flight_++ == 0 && engine.is_warm();
  const auto start = std::chrono::steady_clock::now();
  const Outcome outcome = engine.run(problem);
  --offloads_in_flight_;
  // Nothing may throw from here on: the CPU would make the call a second time.
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  if (timeline) timeline->record_call(call, {start, elapsed});
  if (outcome == Outcome::done && is_typical) advisor_.observe(call, Route::offloaded, elapsed);
  return route_after(outcome);
}

std::shared_ptr<Trace> Process::trace() {
  const std::string& path = settings().trace;
  const std::scoped_lock lock(trace_mutex_);
  if (path != trace_path_) {
    trace_ = path.empty() ? nullptr : std::make_shared<Trace>(path);
    trace_path_ = path;
  }
  return trace_;
}

void Process::release() {
  if (Engine* engine = engine_) engine->release();
}

Engine& Process::start_engine() {
  const std::scoped_lock lock(mutex_);
  if (engine_ == nullptr) {
    engine_ = new Engine({.find_devices = [this] { return find_devices(); },
                          .before_cpu = [this] { let_the_process_end(); },
                          .cpu_kernel = run_on_cpu,
                          .memory = settings().memory,
                          .tile_edge = settings().tile,
                          .peer_copies = settings().peer});
  }
  return *engine_;
}

// The exiting thread is about to tear the CPU BLAS down too, so the others had better not enter it.
// They cannot wait for ever, though: an exit handler may be waiting for them.
void Process::let_the_process_end() {
  const std::thread::id exiting = exiting_thread_;
  if (exiting == std::thread::id() || exiting == std::this_thread::get_id()) return;
  std::call_once(grace_, [] { std::this_thread::sleep_for(std::chrono::seconds(2)); });
}

// Exit handlers run last to first, and ours must stop us before CUDA's own tear it down. So it is
// registered anew after each step in which CUDA may have added one.
void Process::stop_devices_at_exit() {
  std::atexit([] {
    Process& process = get();
    if (Engine* engine = process.engine_) {
      process.exiting_thread_ = std::this_thread::get_id();
      engine->shut_down();
    }
  });
}

std::vector<DeviceSpec> Process::find_devices() {
  const Settings& now = settings();
  const std::filesystem::path modules = module_folder();
  Cuda cuda;
  if (wants_gpus(now) && !may_use_cuda_) {
    cuda.problem = forked_after_cuda;
  } else if (wants_gpus(now)) {
    stop_devices_at_exit();
    cuda_started_ = true;
    cuda = load_cuda(modules, stop_devices_at_exit);
    cuda_started_ = !cuda.pci_addresses.empty();
  }

  std::vector<DeviceSpec> specs =
      select_devices(now, survey_machine(now, std::move(cuda), modules));
  advisor_.meet_devices(specs);
  for (DeviceSpec& spec : specs) {
    const std::shared_ptr<Trace> timeline = trace();
    const int track = timeline ? timeline->add_device(spec.label) : 0;
    spec.open = [open = spec.open, timeline, track] {
      OpenedDevice device = open();
      stop_devices_at_exit();
      if (timeline && device.value) device.value = traced(std::move(device.value), timeline, track);
      return device;
    };
  }
  return specs;
}

void Process::record(ThreadState& thread, const Call& call, Route route,
                     std::chrono::nanoseconds elapsed) noexcept {
  report_.record(thread, call, route, elapsed.count());
  const bool is_modelled = has_flops(route) && !is_smaller_than(call, least_automatic_size);
  if (!is_modelled && !log::enabled(log::Level::calls) && !has_unloaded_) return;

  const CallerState preserved;
  // A call that the devices turned away has spent time on them too.
  if (is_modelled && is_by_choice(route)) advisor_.observe(call, route, elapsed);
  const double seconds = std::chrono::duration<double>(elapsed).count();
  if (log::enabled(log::Level::calls)) {
    log::write_line(
        concat(plain_name(call.kernel.routine, call.c.precision), ' ', flag_letters(call),
               " m=", call.c.rows, " n=", call.c.cols, " k=", call.depth(),
               " route=", route == Route::offloaded ? "devices" : "cpu", " reason=", name_of(route),
               " ms=", std::round(seconds * 1e6) / 1e3, is_modelled ? advisor_.explain(call) : ""));
  }
  // The process could end in the middle of any other thread's writing.
  if (has_unloaded_ && exiting_thread_ == std::this_thread::get_id()) save_report();
}

void Process::unload() noexcept {
  const CallerState preserved;
  exiting_thread_ = std::this_thread::get_id();
  has_unloaded_ = true;
  save_report();
}

std::string Process::report_json() const {
  const Engine* engine = engine_;
  return report_.to_json(engine != nullptr ? engine->stats() : std::vector<DeviceStats>{});
}

void Process::reset_stats() {
  report_.reset();
  if (Engine* engine = engine_) engine->reset_stats();
}

void Process::save_report() {
  const Settings& now = settings();
  if (!report_.has_calls() || (now.report.empty() && now.run_folder.empty())) return;
  const std::scoped_lock lock(mutex_);
  const std::string json = report_json();
  if (!now.report.empty() && !write_file(with_process_id(now.report), json)) {
    log::warn("cannot write TILEBLAS_REPORT=", now.report, ": ",
              std::generic_category().message(errno));
  }
  // The folder is gone if this process outlived the command, or runs on another node.
  if (!now.run_folder.empty()) write_file(concat(now.run_folder, '/', getpid(), ".json"), json);
}

}  // namespace tileblas
