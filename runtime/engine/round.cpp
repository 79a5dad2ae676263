#include "runtime/engine/round.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include "runtime/support/spinning.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

/// An interruption does not wake the thread, so it has to look for one this often.
constexpr std::chrono::milliseconds longest_sleep{2};

}  // namespace

Round::Round(const TileProgram& program, CpuKernel cpu_kernel, const Tasks& tasks, Ledger& ledger,
             std::span<ActiveDevice* const> devices, std::vector<DevicePlan> plans)
    : program_(program),
      cpu_kernel_(cpu_kernel),
      ledger_(ledger),
      scheduler_(program, tasks, std::move(plans)) {
  for (ActiveDevice* active : devices) members_.push_back({.active = active});
}

Round::~Round() {
  for (Member& member : members_) member.active->quiesce();
}

std::optional<Round::Failure> Round::run(const std::atomic<bool>& interrupted) {
  using Clock = std::chrono::steady_clock;
  start_commands();
  start_faulting_in();
  for (auto last_progress = Clock::now(); !scheduler_.finished() && !failure_ && !interrupted;) {
    const bool has_polled_any = poll_queues();
    if (collect_staged() || has_polled_any) {
      start_commands();
      last_progress = Clock::now();
    } else if (Clock::now() - last_progress > time_before_sleep || !try_yield()) {
      has_staged_.wait_for(collected_, has_anything_to_poll() ? poll_interval : longest_sleep);
    }
  }
  return failure_;
}

void Round::start_commands() {
  if (failure_) return;
  for (const Command& command : scheduler_.issue()) {
    std::visit([this](const auto& order) { start(order); }, command);
    if (failure_) return;
  }
}

void Round::start_faulting_in() {
  OutputPages& pages = ledger_.pages();
  if (pages.spans() == 0) return;
  for (Member& member : members_) {
    member.active->stager().when_idle(pages.spans(),
                                      [&pages](Index span) { pages.fault_in(span); });
  }
}

DeviceStats Round::stats(int device) const {
  DeviceStats stats = members_[device].stats;
  const CacheCounts cache = scheduler_.cache_counts(device);
  stats.hits = cache.hits;
  stats.misses = cache.misses;
  stats.evictions = cache.evictions;
  stats.peak_bytes = members_[device].active->arena_bytes();
  return stats;
}

template <class Start>
void Round::enqueue(const Command& command, int queue, Start start_on_device) {
  Member& member = members_[device_of(command)];
  auto& [in_flight, finished] = member.queues[queue];
  Fence& fence = member.active->fence(queue, finished + std::ssize(in_flight));
  if (succeeded(command, start_on_device(member.active->device(), fence))) {
    in_flight.push_back(command);
  }
}

void Round::start(const Fetch& fetch) {
  Member& member = members_[fetch.device];
  const ConstMatrix tile = program_.input(fetch.tile);
  const Matrix to = on_device(fetch.device, fetch.slot, tile);
  if (fetch.peer) {
    const Matrix from = on_device(fetch.peer->device, fetch.peer->slot, tile);
    enqueue(fetch, ActiveDevice::peer_queue, [&](Device& device, Fence& done) {
      return device.copy(Link::peer, from.flat(), to.flat(), done);
    });
    member.stats.bytes_peer += tile.value_bytes();
  } else {
    member.active->stager().upload(tile, to, when_staged(fetch));
    member.stats.bytes_up += tile.value_bytes();
  }
}

void Round::start(const Compute& compute) {
  const Step step = program_.step(compute.task, compute.step);
  const auto input = [&](int i) {
    return on_device(compute.device, compute.inputs[i], program_.input(step.inputs[i]));
  };
  const Matrix accumulator =
      on_device(compute.device, compute.accumulator, program_.output(compute.task).tile);

  enqueue(compute, compute.lane, [&](Device& device, Fence& done) {
    return device.launch(compute.lane, {step.kernel, input(0), input(1), accumulator, cpu_kernel_},
                         done);
  });
}

void Round::start(const Commit& commit) {
  Member& member = members_[commit.device];
  const Output output = program_.output(commit.task);
  const Matrix from = on_device(commit.device, commit.accumulator, output.tile);
  Stager& stager = member.active->stager();
  if (program_.is_in_place()) {
    std::byte* const result_buffer = member.active->result_buffer(commit.result_buffer);
    enqueue(commit, ActiveDevice::result_queue, [&](Device& device, Fence& done) {
      return device.copy(Link::down, from.flat(), from.flat().at(result_buffer), done);
    });
  } else if (ledger_.may_be_bypassed(commit.task) && stager.needs_no_staging(output.tile)) {
    stager.download(from, output.tile, when_staged(commit));
  } else {
    stager.download(from, to_ledger(commit.task), when_staged(commit));
  }
  member.stats.bytes_down += output.tile.value_bytes();
}

void Round::write_back(const Commit& commit) {
  ActiveDevice& active = *members_[commit.device].active;
  const Matrix buffered =
      device_layout(program_.output(commit.task).tile, active.result_buffer(commit.result_buffer));
  active.stager().write_back(buffered, to_ledger(commit.task), when_staged(commit));
}

Stager::Deliver Round::to_ledger(Task task) {
  return [this, task](Index chunk, ConstMatrix values) { ledger_.commit(task, chunk, values); };
}

Matrix Round::on_device(int device, Slot slot, ConstMatrix tile) const {
  return device_layout(tile, members_[device].active->address_of(slot));
}

Stager::Done Round::when_staged(const Command& command) {
  {
    // The staging thread that reports back has no way to handle a failed allocation.
    const std::scoped_lock lock(mutex_);
    staged_.reserve(std::bit_ceil(++transfers_in_flight_));
  }
  return [this, command](Status status) {
    {
      const std::scoped_lock lock(mutex_);
      staged_.push_back({command, status});
    }
    has_staged_.notify();
  };
}

bool Round::has_anything_to_poll() const {
  return std::ranges::any_of(members_, [](const Member& member) {
    return std::ranges::any_of(member.queues,
                               [](const Queue& queue) { return !queue.in_flight.empty(); });
  });
}

bool Round::poll_queues() {
  bool progressed = false;
  for (Member& member : members_) {
    for (int queue = 0; queue < ActiveDevice::polled_queues; ++queue) {
      auto& [in_flight, finished] = member.queues[queue];
      while (!in_flight.empty()) {
        const auto [status, done] = member.active->fence(queue, finished).poll();
        if (!succeeded(in_flight.front(), status) || !done) break;
        const auto* buffered = std::get_if<Commit>(&in_flight.front());
        buffered != nullptr ? write_back(*buffered) : scheduler_.complete(in_flight.front());
        in_flight.pop_front();
        ++finished;
        progressed = true;
      }
    }
  }
  return progressed;
}

bool Round::collect_staged() {
  const EventCount::Count count = has_staged_.count();
  if (std::exchange(collected_, count) == count) return false;
  const std::scoped_lock lock(mutex_);
  for (const auto& [command, status] : staged_) {
    if (!succeeded(command, status)) continue;
    scheduler_.complete(command);
    if (const auto* commit = std::get_if<Commit>(&command)) {
      ledger_.close(commit->task);
      ++members_[commit->device].stats.tasks;
    }
  }
  transfers_in_flight_ -= staged_.size();
  staged_.clear();
  return true;
}

bool Round::succeeded(const Command& command, Status status) {
  if (!status.ok() && !failure_) failure_ = {command, status};
  return status.ok();
}

}  // namespace tileblas
