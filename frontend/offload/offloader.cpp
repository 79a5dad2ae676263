#include "frontend/offload/offloader.hpp"

#include "frontend/cpu_library/cpu_kernel.hpp"
#include "frontend/cpu_library/loaded_objects.hpp"
#include "frontend/machine/device_selection.hpp"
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

}  // namespace

Offloader::Offloader(const LiveSettings& settings, Lifecycle& lifecycle, Telemetry& telemetry)
    : settings_(settings),
      lifecycle_(lifecycle),
      telemetry_(telemetry),
      engine_(
          {.cpu_kernel = run_on_cpu, .before_cpu = [this] { lifecycle_.let_the_process_end(); }}) {}

Offloader::Result Offloader::run(const Description& call) {
  const Settings& settings = settings_.get();
  const std::shared_ptr<Trace> trace = telemetry_.trace();
  const Problem problem = call.problem();
  const bool is_typical = calls_in_flight_++ == 0 && engine_.is_warm();
  const auto start = std::chrono::steady_clock::now();
  const Outcome outcome = engine_.run(problem, {settings.memory, settings.tile, settings.peer});
  --calls_in_flight_;
  // Nothing may throw from here on: the CPU would make the call a second time.
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  if (trace) trace->record_call(call, {start, elapsed});
  if (outcome == Outcome::done && is_typical) return {Route::offloaded, elapsed};
  return {route_after(outcome)};
}

std::shared_ptr<const Selection> Offloader::devices() {
  if (auto known = known_devices()) return known;
  return searcher_.call([this] { return find_devices(); });
}

void Offloader::forget_devices() noexcept {
  const std::scoped_lock lock(mutex_);
  selection_.reset();
  ++changes_;
  engine_.release_soon();
}

void Offloader::shut_down() {
  engine_.shut_down();
  searcher_.flush();
}

std::shared_ptr<const Selection> Offloader::known_devices() {
  const std::scoped_lock lock(mutex_);
  return selection_;
}

std::shared_ptr<const Selection> Offloader::find_devices() {
  std::unique_lock lock(mutex_);
  if (selection_) return selection_;
  if (lifecycle_.is_exiting()) return std::make_shared<Selection>();
  const int changes = changes_;
  lock.unlock();

  const Settings& settings = settings_.get();
  const std::filesystem::path modules = module_folder();
  Cuda cuda = wants_gpus(settings) ? start_cuda(modules) : Cuda{};
  const auto found = std::make_shared<Selection>(
      select_devices(settings, survey_machine(settings, std::move(cuda), modules)));
  for (DeviceSpec& spec : *found) instrument(spec);
  if (!found->empty()) engine_.select(*found);

  lock.lock();
  if (changes == changes_) selection_ = found;
  return found;
}

Cuda Offloader::start_cuda(const std::filesystem::path& module_folder) {
  if (!lifecycle_.may_use_cuda()) return {.problem = forked_after_cuda};
  Lifecycle::stop_devices_at_exit();
  lifecycle_.set_cuda_started(true);
  Cuda cuda = load_cuda(module_folder, Lifecycle::stop_devices_at_exit);
  lifecycle_.set_cuda_started(!cuda.pci_addresses.empty());
  return cuda;
}

/// Makes opening the device renew our exit handler, and add the device to the trace.
void Offloader::instrument(DeviceSpec& spec) {
  const std::shared_ptr<Trace> trace = telemetry_.trace();
  const int track = trace ? trace->add_device(spec.label) : 0;
  spec.open = [open = spec.open, trace, track] {
    OpenedDevice device = open();
    Lifecycle::stop_devices_at_exit();
    if (trace && device.value) device.value = traced(std::move(device.value), trace, track);
    return device;
  };
}

}  // namespace tileblas
