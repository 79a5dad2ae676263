#include "bench/simulator.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <limits>
#include <stdexcept>

#include "bench/peer.hpp"
#include "frontend/machine/device_selection.hpp"
#include "runtime/schedule/emulation_choice.hpp"
#include "runtime/schedule/scheduler.hpp"

namespace tileblas::bench {
namespace {

/// Commands that one resource serves in order. Queues that share a resource share its rate evenly.
struct Queue {
  struct Entry {
    Command command;
    double left = 0;  ///< Flops or bytes.
  };
  std::deque<Entry> entries;
  double rate = 0;

  bool busy() const { return !entries.empty(); }
};

enum QueueIndex : std::uint8_t {
  uploads = compute_lanes,
  downloads,
  peer_copies,
  writes,
  queue_count
};
using GpuQueues = std::array<Queue, queue_count>;

/// A guess, from the 0.2 s that cuSOLVER takes for 10^6 x 1000.
double qr_panel_seconds(ConstMatrix panel) {
  const auto m = static_cast<double>(panel.rows), n = static_cast<double>(panel.cols);
  return n * (10e-6 + m * (0.12e-9 + 0.07e-12 * n));
}

/// What cuSOLVER's panels take on an H100, during which they are taken to have the whole card.
double panel_seconds(const Launch& launch) {
  const double width = static_cast<double>(launch.c.cols) / 1024;
  if (launch.kernel.operation == Operation::potrf) return 0.5e-3 * width;
  if (launch.kernel.operation == Operation::geqrf) return qr_panel_seconds(launch.c);
  if (launch.kernel.operation != Operation::getrf) return 0;
  return (3.5e-3 + 0.12e-6 * static_cast<double>(launch.c.rows)) * width;
}

class Simulator {
 public:
  Simulator(const SimulatedMachine& machine, const Tiling& tiling, Scheduler& scheduler)
      : machine_(machine),
        program_(*tiling.program),
        emulation_(tiling.emulation),
        scheduler_(scheduler),
        queues_(machine.gpus.size()) {}

  Simulation run() {
    std::vector<Command> done;
    while (true) {
      std::span<const Command> commands;
      result_.scheduler_seconds += seconds_for([&] {
        for (const Command& command : done) scheduler_.complete(command);
        commands = scheduler_.issue();
      });
      if (scheduler_.finished() && is_drained()) return result_;
      for (const Command& command : commands) {
        std::visit([this](const auto& order) { start(order); }, command);
      }
      done.clear();
      share_rates();
      advance(done);
    }
  }

 private:
  void start(const Fetch& fetch) {
    const auto bytes =
        static_cast<double>(program_.input(fetch.tile)
                                .matrix.block(program_.block_of({fetch.tile, fetch.part}))
                                .value_bytes());
    queues_[fetch.device][fetch.peer ? peer_copies : uploads].entries.push_back({fetch, bytes});
    if (!fetch.peer) result_.host_reads += bytes;
  }

  void start(const Compute& compute) {
    const Launches launches = program_.outline(compute.task, compute.step);
    double flops = 1;
    const double rate = machine_.gpus[compute.device].flops;
    for (const Launch& launch : launches.all()) {
      const bool is_deep = program_.is_deep(program_.step(compute.task, compute.step));
      flops += is_deep || (emulation_ && emulation_->cuts_into_pieces(launch))
                   ? emulation_->seconds_for(launch, is_deep, speed()) * rate
                   : std::max(launch.flops(), panel_seconds(launch) * rate);
    }
    queues_[compute.device][compute.lane].entries.push_back({compute, flops});
  }

  emulation::Speed speed() const { return {machine_.card.value(), program_.precision()}; }

  void start(const Pack& pack) {
    const ConstMatrix tile = program_.input(pack.tile).matrix;
    queues_[pack.device][urgent_lane].entries.push_back(
        {pack, speed().packing(tile.rows, tile.cols) * machine_.gpus[pack.device].flops});
  }

  void start(const Download& download) { bring_down(download, download.task); }

  /// In place, the download has been charged for the host's copying too.
  void start(const Commit& commit) {
    program_.is_in_place ? queues_[commit.device][writes].entries.push_back({commit, 1})
                         : bring_down(commit, commit.task);
  }

  void bring_down(const Command& command, Task task) {
    const auto bytes = static_cast<double>(program_.output(task).written().value_bytes());
    queues_[device_of(command)][downloads].entries.push_back({command, bytes});
  }

  void share_rates() {
    double staging_demand = 0;
    std::vector<int> readers(queues_.size());
    const auto peer_of = [](const Queue& copies) {
      return std::get<Fetch>(copies.entries.front().command).peer->device;
    };
    for (std::size_t gpu = 0; gpu < queues_.size(); ++gpu) {
      if (queues_[gpu][peer_copies].busy()) ++readers[peer_of(queues_[gpu][peer_copies])];
      for (const int direction : {uploads, downloads}) {
        if (queues_[gpu][direction].busy()) staging_demand += machine_.gpus[gpu].link_bytes;
      }
    }
    const double served = machine_.staging_bytes / std::max(staging_demand, machine_.staging_bytes);

    for (std::size_t gpu = 0; gpu < queues_.size(); ++gpu) {
      GpuQueues& queues = queues_[gpu];
      const auto lanes = std::span(queues).first<compute_lanes>();
      const auto busy = std::max<Index>(1, std::ranges::count_if(lanes, &Queue::busy));
      const double flops = machine_.gpus[gpu].flops;
      for (Queue& lane : lanes)
        lane.rate = lanes[urgent_lane].busy() ? 0 : flops / static_cast<double>(busy);
      lanes[urgent_lane].rate = flops;
      queues[writes].rate = machine_.staging_bytes;
      queues[uploads].rate = queues[downloads].rate = machine_.gpus[gpu].link_bytes * served;
      if (Queue& copies = queues[peer_copies]; copies.busy()) {
        const bool is_local = peer_of(copies) == static_cast<int>(gpu);
        copies.rate = is_local ? machine_.card->memory_bytes / 2
                               : machine_.peer_bytes / readers[peer_of(copies)];
      }
    }
  }

  template <class Visit>
  void for_each_busy_queue(Visit visit) {
    for (GpuQueues& queues : queues_) {
      for (Queue& queue : queues) {
        if (queue.busy()) visit(queue, queue.entries.front());
      }
    }
  }

  /// The engine, too, waits for work that was given up.
  bool is_drained() {
    bool drained = true;
    for_each_busy_queue(
        [&](const Queue& /*queue*/, const Queue::Entry& /*first*/) { drained = false; });
    return drained;
  }

  /// Moves time on to the next completion.
  void advance(std::vector<Command>& done) {
    constexpr double never = std::numeric_limits<double>::infinity();
    double wait = never;
    for_each_busy_queue([&](const Queue& queue, const Queue::Entry& first) {
      wait = std::min(wait, first.left / queue.rate);
    });
    if (wait == never) throw std::logic_error("the scheduler is stuck");

    result_.seconds += wait;
    for_each_busy_queue([&](Queue& queue, Queue::Entry& first) {
      first.left -= wait * queue.rate;
      if (first.left >= 1) return;
      done.push_back(first.command);
      queue.entries.pop_front();
    });
  }

  const SimulatedMachine& machine_;
  const TileProgram& program_;
  std::optional<emulation::Plan> emulation_;
  Scheduler& scheduler_;
  std::vector<GpuQueues> queues_;
  Simulation result_;
};

Simulation simulate(const SimulatedMachine& machine, const Description& call, const Stages& stages,
                    double input_bytes, double seconds_afterwards) {
  const Index memory = std::ranges::max(machine.gpus, {}, &SimulatedGpu::memory_bytes).memory_bytes;
  const auto stage = std::get<TiledStage>(stages.front());
  Tiling tiling = choose_tiling(stage, std::nullopt, memory).value();
  if (machine.card) {
    auto emulated = choose_emulation(stage, tiling, memory, {Math::automatic, *machine.card});
    if (emulated) tiling = std::move(*emulated);
  }
  const TileProgram& program = *tiling.program;
  const Tasks tasks = all_tasks(program);
  const int gpus = static_cast<int>(machine.gpus.size());
  const std::vector<Tasks> shares = share_out(program, tasks, gpus);
  std::vector<DevicePlan> plans(gpus);
  double peak = 0;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    plans[gpu].result_buffers = result_buffers_for(program.slot_bytes());
    plans[gpu].slots = slots_to_reserve(program, shares[gpu],
                                        machine.gpus[gpu].memory_bytes - tiling.workspace_bytes());
    for (int peer = 0; peer < gpus && machine.peer_bytes > 0; ++peer) {
      if (peer != gpu) plans[gpu].peers.push_back(peer);
    }
    peak += machine.gpus[gpu].flops;
  }

  Scheduler scheduler(program, tasks, plans);
  Simulation result = Simulator(machine, tiling, scheduler).run();
  result.seconds += seconds_afterwards;
  result.share_of_peak = call.flops() / result.seconds / peak;
  result.host_reads /= input_bytes;
  return result;
}

}  // namespace

std::vector<SimulatedGpu> gpus(int count, double teraflops, Index memory_gib,
                               double link_gigabytes) {
  const auto tile_bytes =
      static_cast<Index>(default_gpu_share * static_cast<double>(memory_gib << 30));
  return std::vector(count, SimulatedGpu{teraflops * 1e12, tile_bytes, link_gigabytes * 1e9});
}

Simulation simulate(const SimulatedMachine& machine, Index n, const lapack::Routine& routine) {
  // The programs only compute addresses in the matrix.
  lapack::Call call =
      Case{.kernel = {.uplo = Uplo::lower}, .shape = {n, n, n}, .lapack_routine = &routine}
          .lapack_call();
  call.a = Case{.shape = {n, n, n}}.call().c;
  const auto bytes = static_cast<double>(call.a.value_bytes());
  // LU ends with the host's row swaps, which read and write half of the matrix.
  const double afterwards = &routine == &lapack::getrf ? bytes / 2 / machine.staging_bytes : 0;
  return simulate(machine, call.describe(), call.describe().stages(),
                  bytes * routine.driver.triangles / 2, afterwards);
}

Simulation simulate(const SimulatedMachine& machine, Index n, const Routine& routine,
                    Precision precision) {
  const Call call = Case{.precision = precision, .routine = &routine, .shape = {n, n, n}}.call();
  return simulate(machine, call.describe(), call.describe().stages(), call.input_bytes(), 0);
}

}  // namespace tileblas::bench
