#include <benchmark/benchmark.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <set>
#include <stdexcept>
#include <thread>

#include "bench/options.hpp"
#include "bench/results.hpp"
#include "frontend/machine/host_memory.hpp"
#include "tileblas/tileblas.h"

namespace tileblas::bench {
namespace {

std::unique_ptr<Trial> make_workload(const Case& problem) {
  if (problem.is_decomposition()) return std::make_unique<DecompositionWorkload>(problem);
  if (problem.is_lapack()) return std::make_unique<SolverWorkload>(problem);
  return std::make_unique<Workload>(problem);
}

/// Runs the registered benchmarks. It holds one workload at a time, as two may not fit in memory.
class Sweep {
 public:
  Sweep(const Options& options, bool gpu_is_present)
      : options_(options), gpu_is_present_(gpu_is_present) {}

  void add(const Case& problem, PeerKind kind) {
    const std::string name = concat(problem.name(), '/', name_of(kind));
    if (!has_routine(kind, problem) || !names_.insert(name).second) return;
    benchmark::RegisterBenchmark(
        name.c_str(), [=, this](benchmark::State& state) { measure(state, problem, kind); })
        ->Iterations(1)
        ->Repetitions(options_.repetitions)
        ->DisplayAggregatesOnly()
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }

  const Results& results() const { return results_; }
  bool failed() const { return failed_; }

 private:
  void measure(benchmark::State& state, const Case& problem, PeerKind kind) {
    try {
      prepare(problem, kind);
      while (state.KeepRunning()) {
        const double seconds = checked_run();
        state.SetIterationTime(seconds);
        state.counters["TFLOP/s"] = problem.flops() / seconds / 1e12;
        state.SetLabel(peer_->remark());
        results_.add(problem, kind, seconds, peer_->remark());
      }
      const bool is_ceiling = problem == ceiling_for(problem, options_.ceiling);
      if (++repetitions_ == options_.repetitions && is_ceiling) {
        measure_sustained();
      }
    } catch (const std::exception& error) {
      state.SkipWithError(error.what());
      failed_ = true;
    }
  }

  /// Each result is printed over the line that announced it.
  void show_progress(const std::string& name) {
    if (isatty(STDERR_FILENO) == 0) return;
    std::cerr << "\r\033[K[" << ++begun_ << '/' << names_.size() << "] " << name << '\r'
              << std::flush;
  }

  void prepare(const Case& problem, PeerKind kind) {
    const bool same_case = workload_ && workload_->problem() == problem;
    if (same_case && peer_ && kind_ == kind) return;
    show_progress(concat(problem.name(), '/', name_of(kind)));
    peer_.reset();
    // OpenBLAS's threads spin for about this long after a call, which the next peer would pay for.
    if (gpu_is_present_ && !needs_gpu(kind_) && kind_ != PeerKind::always)
      std::this_thread::sleep_for(std::chrono::milliseconds(150));
    pins_.clear();
    if (!same_case) {
      workload_.reset();
      workload_ = make_workload(problem);
    }
    peer_ = make_peer(kind);
    kind_ = kind;
    repetitions_ = 0;
    const double first = checked_run();
    if (kind == PeerKind::tileblas) results_.add_first(problem, first);
  }

  std::unique_ptr<Peer> make_peer(PeerKind kind) {
    auto* const product = dynamic_cast<Workload*>(workload_.get());
    if (product != nullptr && product->problem().storage == Storage::pinned)
      pins_ = pin_operands(product->call());
    if (!needs_gpu(kind)) return make_blas_peer(kind, *workload_);
    return product != nullptr ? make_cuda_peer(kind, *product) : make_cusolver_peer(*workload_);
  }

  void measure_sustained() {
    const std::optional<double> seconds = peer_->run_sustained();
    if (!seconds) return;
    check_output();
    results_.add_sustained(workload_->problem(), *seconds);
  }

  void check_output() const {
    if (!workload_->output_is_right()) throw std::runtime_error("WRONG RESULT");
  }

  double checked_run() {
    workload_->reset_output();
    const double seconds = peer_->run();
    check_output();
    return seconds;
  }

  const Options& options_;
  bool gpu_is_present_;
  std::set<std::string> names_;
  std::unique_ptr<Trial> workload_;
  Pins pins_;
  std::unique_ptr<Peer> peer_;
  PeerKind kind_ = PeerKind::tileblas;
  int repetitions_ = 0;  ///< Of the current peer.
  int begun_ = 0;
  Results results_;
  bool failed_ = false;
};

bool fits_in_memory(const Case& problem) {
  if (problem.bytes() < 0.95 * static_cast<double>(host_bytes_left())) return true;
  std::cerr << "Skipping " << problem.name()
            << ": its operands do not fit in this machine's memory.\n";
  return false;
}

int run(Options options) {
  const std::optional<std::string> gpu = find_gpu();
  if (options.only_print_gpu) {
    if (gpu) std::cout << *gpu << '\n';
    return gpu ? EXIT_SUCCESS : EXIT_FAILURE;
  }
  if (!gpu) {
    std::cerr << "No usable GPU: leaving out cuBLASXt and resident cuBLAS and cuSOLVER.\n";
    std::erase_if(options.peers, needs_gpu);
    options.ceiling = 0;
  }
  if (!has_routine(PeerKind::openblas, {}) && std::erase(options.peers, PeerKind::openblas) > 0)
    std::cerr << "There is no OpenBLAS: leaving it out. The peer `never` times the CPU too.\n";
  benchmark::AddCustomContext("tileblas", tileblas_version());
  benchmark::AddCustomContext("gpu", gpu.value_or("none"));

  Sweep sweep(options, gpu.has_value());
  std::erase_if(options.cases, [](const Case& problem) { return !fits_in_memory(problem); });
  for (Case& problem : options.cases) {
    problem.has_wide_integers = has_wide_integers();
    const Case ceiling = ceiling_for(problem, options.ceiling);
    if (options.ceiling > 0 && fits_in_memory(ceiling)) sweep.add(ceiling, PeerKind::resident);
    for (const PeerKind peer : options.peers) sweep.add(problem, peer);
  }
  if (benchmark::RunSpecifiedBenchmarks() == 0) {
    std::cout << "Nothing was run.\n";
    return EXIT_SUCCESS;
  }
  sweep.results().print_table(options);
  std::cout << (sweep.failed() ? "\nSOME RUNS FAILED: see the errors above.\n"
                               : "\nEvery result was checked and is right.\n");
  return sweep.failed() ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace
}  // namespace tileblas::bench

int main(int argc, char** argv) {
  try {
    std::vector<std::string> words = tileblas::bench::expand_short_flags({argv, argv + argc});
    if (std::ranges::count(words, "--help") > 0)
      return tileblas::bench::print_usage(), EXIT_SUCCESS;
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    int count = static_cast<int>(arguments.size());
    arguments.push_back(nullptr);
    benchmark::Initialize(&count, arguments.data());
    return tileblas::bench::run(tileblas::bench::parse_options(count, arguments.data()));
  } catch (const std::exception& error) {
    std::cerr << "tileblas-bench: " << error.what() << " (see --help)\n";
    return 2;
  }
}
