#include "cli/examination.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <mutex>

#include "cli/commands.hpp"
#include "cli/sample_product.hpp"
#include "frontend/cpu_library/binding.hpp"
#include "frontend/cpu_library/cpu_kernel.hpp"
#include "frontend/machine/device_selection.hpp"
#include "frontend/machine/programs_cublas.hpp"
#include "frontend/process/process.hpp"
#include "runtime/schedule/tiling.hpp"

namespace tileblas::cli {
namespace {

namespace fs = std::filesystem;

std::mutex problems_mutex;
std::vector<Findings::Problem> problems;

void note(std::string cause, std::string cure) {
  const std::scoped_lock lock(problems_mutex);
  const bool is_known = std::ranges::count(problems, cause, &Findings::Problem::cause) > 0;
  if (!is_known) problems.push_back({std::move(cause), std::move(cure)});
}

/// The library's warnings have the form "cause; cure", or say how it goes on regardless.
void note_warning(std::string_view message) {
  const std::vector<std::string_view> parts = split(message, ';');
  std::string cure;
  for (const std::string_view part : std::span(parts).subspan(1)) {
    if (part.starts_with("going on") || part.starts_with("computing on")) continue;
    cure += concat(cure.empty() ? "" : "; ", part);
  }
  note(std::string(parts.front()), cure.empty()
                                       ? "see what nvidia-smi shows, and choose devices and memory "
                                         "with TILEBLAS_DEVICES and TILEBLAS_MEMORY"
                                       : cure);
}

std::string version_text(int version) { return concat(version / 1000, '.', version % 1000 / 10); }

std::optional<std::string> kernel_driver_version() {
  std::ifstream file("/proc/driver/nvidia/version");
  for (std::string word; file >> word;) {
    if (word.find_first_not_of("0123456789.") == std::string::npos) return word;
  }
  return std::nullopt;
}

void examine_settings(Findings& findings) {
  const ParsedSettings parsed = parse_settings(environment_entries());
  for (const std::string& complaint : parsed.complaints) note_warning(complaint);
  for (const SettingInfo& setting : known_settings()) {
    const auto given = parsed.accepted.find(setting.name);
    const bool is_default = given == parsed.accepted.end();
    findings.settings.push_back({variable_name(setting.name),
                                 is_default ? std::string(setting.fallback) : given->second,
                                 is_default});
  }
  for (const auto& [name, file] :
       {std::pair("REPORT", parsed.settings.report), {"TRACE", parsed.settings.trace}}) {
    if (file.empty()) continue;
    std::error_code ignored;
    const fs::path place =
        fs::exists(file, ignored) ? fs::path(file) : fs::absolute(file).parent_path();
    if (access(place.c_str(), W_OK) != 0 || fs::is_directory(file, ignored)) {
      note(concat("cannot write ", variable_name(name), '=', file),
           "name a file in a folder that you may write to");
    }
  }
}

/// Settings that suit the doctor's small product may still send every large call to the CPU.
void examine_limits(const Settings& settings) {
  constexpr Index size = 8192;
  const Matrix square{nullptr, Precision::d, size, size, size};
  const TiledStage stage = blas::Call{{{}, square, square, square}}.stage();
  const Index least = least_budget(stage, settings.tile);
  if (!choose_tiling(stage, settings.tile, unlimited)) {
    note(concat("TILEBLAS_TILE=", *settings.tile, " is too small for a large call"),
         concat("unset it, or give at least ", least_requested_edge));
  } else if (settings.memory && settings.memory->bytes < least) {
    note(concat("TILEBLAS_MEMORY allows ", settings.memory->bytes,
                " bytes, too few for a large call"),
         concat("unset it, or give at least ", least, "; full speed needs about 4G"));
  }
  has_room_for_devices(settings);
}

void explain_missing_gpus(bool has_driver) {
  if (!has_driver) {
    return note(
        "there is no NVIDIA driver (libcuda.so.1)",
        "install it, start the container with --gpus all, or ask the job scheduler for a GPU node");
  }
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    return note(concat("CUDA_VISIBLE_DEVICES=\"", visible, "\" hides every GPU"),
                "unset it, list ordinals that exist, or ask the job scheduler for a GPU");
  }
  note("the driver sees no GPU",
       "see whether nvidia-smi lists one, and whether this job or container may open /dev/nvidia*");
}

fs::path module_folder() { return prefix() / "lib" / "tileblas"; }

Cuda examine_cuda(const Settings& settings, Findings& findings) {
  const std::optional<int> driver = driver_version();
  findings.driver = kernel_driver_version();
  if (driver.value_or(0) > 0) findings.driver_cuda = version_text(*driver);
  const LoadedModule loaded = load_module(module_folder() / cuda_module_file);
  Cuda cuda = load_cuda(module_folder(), programs_cublas(), [] {});
  if (!wants_gpus(settings)) {
    cuda.problem.clear();
  } else if (cuda.pci_addresses.empty() && cuda.problem.empty()) {
    explain_missing_gpus(driver.has_value());
  }

  // Even with no GPU, as on a cluster's login node, the libraries can be checked.
  std::string problem = loaded.problem;
  if (const auto* module = static_cast<const CudaModule*>(loaded.table)) {
    findings.toolkit = version_text(module->toolkit_version);
    const auto [status, file] = module->load_cublas(programs_cublas());
    if (status.ok()) findings.cublas = fs::weakly_canonical(file);
    problem = status.cause;
  }
  if (wants_gpus(settings) && !problem.empty() && problem != cuda.problem) note_warning(problem);
  return cuda;
}

Machine examine_machine(const Settings& settings, Findings& findings) {
  Machine machine = survey_machine(settings, examine_cuda(settings, findings), module_folder());
  findings.usable_cores = machine.cores;
  machine.near_gpu.resize(machine.cuda.pci_addresses.size());
  for (int gpu = 0; gpu < std::ssize(machine.near_gpu); ++gpu) {
    findings.gpus.push_back({machine.cuda.module->describe(gpu).value,
                             machine.cuda.pci_addresses[gpu], machine.near_gpu[gpu]});
  }
  return machine;
}

/// A product of many tiles, so that several devices also try the links between them.
bool computes(const std::string& label, const std::vector<DeviceSpec>& specs,
              const Settings& settings) {
  SampleProduct product(250);
  log::forget_causes();
  const Tuning tuning{.memory = settings.memory, .tile_edge = 32, .peer_copies = settings.peer};
  Engine engine(EngineConfig{});
  engine.select(specs);
  const std::size_t known_problems = problems.size();
  const Problem problem{{product.call().stage()}, cpu_kernel_beside()};
  if (engine.run(problem, tuning) != Outcome::done) return false;
  if (!product.is_right()) {
    note(label + " computed a wrong product",
         "leave it out of TILEBLAS_DEVICES, and have the card tested");
  }
  return problems.size() == known_problems;
}

/// Its lack is no problem, since the BLAS works without it.
std::optional<std::string> state_of_cusolver(const std::vector<DeviceSpec>& specs,
                                             bool has_cublas) {
  if (!has_cublas) return std::nullopt;
  const auto gpu = std::ranges::find(specs, false, &DeviceSpec::is_host);
  if (gpu == specs.end()) {
    const Module* const module = load_module(module_folder() / cuda_module_file).table;
    const char* const obstacle = static_cast<const CudaModule*>(module)->load_cusolver();
    return obstacle != nullptr ? obstacle : "usable";
  }
  const OpenedDevice device = gpu->open();
  if (!device.status.ok()) return std::nullopt;
  const auto [status, obstacle] = device.value->prepare(Feature::solver);
  return !status.ok() ? status.cause : obstacle != nullptr ? obstacle : "usable";
}

/// Its lack is no problem either.
std::string state_of_keeping() {
  std::string obstacle;
  return WriteTracker::open(obstacle) ? "usable" : obstacle;
}

}  // namespace

std::optional<Findings::Problem> why_no_gpu(const Settings& settings) {
  if (!wants_gpus(settings)) return std::nullopt;
  // The module lies in the Python environment, which `programs_cublas` finds by that.
  load_module(module_folder() / cuda_module_file);
  const Cuda cuda = load_cuda(module_folder(), programs_cublas(), [] {});
  if (!cuda.pci_addresses.empty()) return std::nullopt;
  cuda.problem.empty() ? explain_missing_gpus(driver_version().has_value())
                       : note_warning(cuda.problem);
  return problems.front();
}

Findings examine() {
  Findings findings;
  log::set_sink(note_warning);
  examine_settings(findings);
  // The doctor reports every problem itself, and stops at none.
  unsetenv("TILEBLAS_LOG");
  unsetenv("TILEBLAS_STRICT");
  Process* const process = Process::get();
  if (process == nullptr) throw std::bad_alloc();
  const Settings settings = *process->settings.get();

  if (!fs::exists(library_file()))
    note(library_file().native() + " is missing", "reinstall tileblas");
  static constinit Bindings bindings;
  if (Dl_info home{}; dladdr(bind_for_kernel(bindings, "dgemm", nullptr).function, &home) != 0) {
    std::error_code ignored;
    findings.cpu_blas = fs::weakly_canonical(home.dli_fname, ignored);
  } else {
    note("there is no CPU BLAS", no_cpu_blas_cure);
  }

  examine_limits(settings);
  const std::vector<DeviceSpec> specs =
      select_devices(settings, examine_machine(settings, findings));
  if (findings.cpu_blas) {
    for (const DeviceSpec& spec : specs)
      findings.checks.push_back({spec.label, computes(spec.label, {spec}, settings)});
    const std::string all = "all together";
    if (specs.size() > 1) findings.checks.push_back({all, computes(all, specs, settings)});
  }
  findings.cusolver = state_of_cusolver(specs, findings.cublas.has_value());
  findings.keeping = state_of_keeping();
  log::set_sink(nullptr);
  findings.problems = problems;
  return findings;
}

}  // namespace tileblas::cli
