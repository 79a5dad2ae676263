#include "runtime/engine/round.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include "runtime/emulation/launches.hpp"
#include "runtime/support/log.hpp"
#include "runtime/support/spinning.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

/// An interruption does not wake the thread, so it has to look for one this often.
constexpr std::chrono::milliseconds longest_sleep{2};

}  // namespace

Round::Round(const Tiling& tiling, CpuKernel cpu_kernel, const Tasks& tasks, Ledger& ledger,
             std::span<ActiveDevice* const> devices, std::vector<DevicePlan> plans,
             const KeptOperand* kept)
    : program_(*tiling.program),
      emulation_(tiling.emulation),
      is_refused_(tiling.is_refused),
      cpu_kernel_(cpu_kernel),
      ledger_(ledger),
      kept_(kept != nullptr ? *kept : KeptOperand{}),
      scheduler_(program_, tasks, std::move(plans)) {
  for (ActiveDevice* active : devices) members_.push_back({.active = active});
}

Round::~Round() {
  for (Member& member : members_) member.active->quiesce();
}

std::optional<Round::Failure> Round::run(const std::atomic<bool>& interrupted) {
  using Clock = std::chrono::steady_clock;
  start_commands();
  start_faulting_in();
  for (auto last_progress = Clock::now(); !scheduler_.finished() && !failure_ &&
                                          acceptance_ == TileProgram::Acceptance::write &&
                                          !interrupted;) {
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
  if (emulation_) end_emulation_if_refused();
  for (const Command& command : scheduler_.issue()) {
    std::visit([this](const auto& order) { start(order); }, command);
    if (failure_) return;
  }
}

// The steps that are already on the lanes have their planes, and keep their guards.
void Round::end_emulation_if_refused() {
  DeviceStats all;
  for (const Member& member : members_) all.add(member.stats);
  if (emulation_->is_still_worth_trying(all.emulated_flops, all.refused_flops)) return;
  log::info("going on natively, since the guard refuses most steps");
  emulation_.reset();
  is_refused_ = true;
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
  stats.peak_bytes = members_[device].active->held_bytes();
  return stats;
}

template <class Start>
void Round::enqueue(const Part& part, int queue, Start start_on_device) {
  Member& member = members_[device_of(part.command)];
  if (failure_) return;
  std::deque<Part>& in_flight = member.in_flight[queue];
  const auto [status, fence] = member.active->fence(queue, std::ssize(in_flight));
  if (succeeded(part, status) && succeeded(part, start_on_device(member.active->device(), *fence)))
    in_flight.push_back(part);
}

void Round::copy(const Part& part, Link link, ConstMatrix from, Matrix to) {
  enqueue(part, link == Link::peer ? ActiveDevice::peer_queue : ActiveDevice::result_queue,
          [&](Device& device, Fence& done) { return device.copy(link, from, to, done); });
}

void Round::start(const Fetch& fetch) {
  Member& member = members_[fetch.device];
  const InputTile input = program_.input(fetch.tile);
  const ConstMatrix tile = input.matrix;
  const Block block = program_.block_of({fetch.tile, fetch.part});
  const Matrix to = fetch.piece ? gathering(fetch.device, fetch.slot, fetch.piece->tile)
                                      .pieces.all()[fetch.piece->number]
                                      .to
                                : on_device(fetch.device, fetch.slot, tile).block(block);
  const bool is_strided = fetch.piece || block.rows < tile.rows;
  const std::span<const Note> notes = fetch.is_first ? input.notes : std::span<const Note>();
  const Matrix notes_to = as_column({notes_at(fetch.device, fetch.slot), notes.size()});

  if (const std::optional<Place>& peer = fetch.peer) {
    const Matrix from = on_device(peer->device, peer->slot, tile).block(block);
    if (!notes.empty()) {
      copy({fetch, false}, Link::peer,
           as_column({notes_at(peer->device, peer->slot), notes.size()}), notes_to);
    }
    copy({fetch}, Link::peer, is_strided ? from : from.flat(), is_strided ? to : to.flat());
    if (peer->device != fetch.device) member.stats.bytes_peer += to.value_bytes();
    return;
  }

  // Notes come from the host, and a command's operations must end in order.
  if (kept_.version != no_version && notes.empty()) {
    if (const auto from = member.active->kept().find(kept_.version, tile.block(block))) {
      copy({fetch}, Link::peer, *from, to);
      member.stats.bytes_reused += kept_.was_uploaded ? 0 : to.value_bytes();
      return;
    }
  }

  const auto upload = [&](ConstMatrix from, Matrix target, bool is_last) {
    for_each_band(from, [&](Block band) {
      const bool is_last_band = band.row + band.rows == from.rows;
      member.active->stager().upload(from.block(band), target.block(band),
                                     when_staged({fetch, is_last && is_last_band}),
                                     is_strided || band.rows < from.rows);
    });
  };
  upload(as_column(notes), notes_to, /*is_last=*/false);
  upload(tile.block(block), to, /*is_last=*/true);
  member.stats.bytes_up += to.value_bytes();
}

void Round::start(const Pack& pack) {
  Member& member = members_[pack.device];
  const InputTile input = program_.input(pack.tile);
  Batch batch{pack, gathering(pack.device, pack.slot, pack.tile).kernels, {cpu_kernel_}};
  if (emulation_) {
    batch.launches.add(emulation::pack_launch(on_device(pack.device, pack.slot, input.matrix),
                                              input.lines, planes_at(pack.device, pack.slot)));
  }
  member.lanes[urgent_lane].add(batch);
  feed_lane(member, urgent_lane);
}

void Round::start(const Compute& compute) {
  Member& member = members_[compute.device];
  const Inputs inputs = program_.step(compute.task, compute.step).inputs;
  const auto input = [&](int i) {
    return on_device(compute.device, compute.inputs[i], program_.input(inputs[i].tile).matrix);
  };
  const Operands operands{
      {input(0), input(1)},
      on_device(compute.device, compute.accumulator, program_.output(compute.task).tile),
      notes_at(compute.device, compute.inputs[0]),
      notes_at(compute.device, compute.accumulator)};
  Batch step{compute, program_.kernels(compute.task, compute.step, operands), {cpu_kernel_}};
  if (emulation_) {
    step.resources.emulation = memory_for(compute);
    member.lanes[compute.lane].add_emulated(step, *emulation_, program_.is_deep(inputs[0].tile));
  } else {
    for (const Launch& launch : step.launches.all())
      member.stats.refused_flops += is_refused_ ? launch.flops() : 0;
    member.lanes[compute.lane].add(step);
  }
  feed_lane(member, compute.lane);
}

void Round::feed_lane(Member& member, int lane) {
  while (!failure_) {
    const std::optional<Batch> batch =
        member.lanes[lane].take_next(std::ssize(member.in_flight[lane]), member.stats);
    if (!batch) return;
    enqueue({batch->command, batch->is_last}, lane, [&](Device& device, Fence& done) {
      return device.launch(lane, batch->launches.all(), batch->resources, done);
    });
  }
}

EmulationMemory Round::memory_for(const Compute& compute) const {
  const ActiveDevice& active = *members_[compute.device].active;
  return {planes_at(compute.device, compute.inputs[0]),
          planes_at(compute.device, compute.inputs[1]),
          active.workspace() + compute.lane * emulation_->lane_bytes, active.verdict(compute.lane)};
}

std::byte* Round::planes_at(int device, Slot slot) const {
  return members_[device].active->address_of(slot) + program_.deep_tile_bytes;
}

// The planes are made last, so until then their place is free.
Gathering Round::gathering(int device, Slot slot, TileId tile) const {
  return program_.gather(tile, members_[device].active->address_of(slot), planes_at(device, slot));
}

void Round::start(const Download& download) {
  Member& member = members_[download.device];
  const Output output = program_.output(download.task);
  std::byte* const buffer = member.active->result_buffer(download.result_buffer);
  if (const auto count = static_cast<std::size_t>(output.note_count); count > 0) {
    copy({download, false}, Link::down,
         as_column({notes_at(download.device, download.accumulator), count}),
         as_column({program_.notes_in(buffer), count}));
  }
  const Matrix whole = on_device(download.device, download.accumulator, output.tile);
  const Matrix from = output.part ? whole.block(*output.part) : whole;
  const Matrix to = device_layout(from, buffer);
  const bool is_strided = from.rows < whole.rows;
  copy({download}, Link::down, is_strided ? from : from.flat(), is_strided ? to : to.flat());
  member.stats.bytes_down += from.value_bytes();
}

void Round::start(const Commit& commit) {
  if (program_.is_in_place) return write_back(commit);
  Member& member = members_[commit.device];
  const Output output = program_.output(commit.task);
  const Matrix from = on_device(commit.device, commit.accumulator, output.tile);
  member.active->stager().download(from, to_ledger(commit.task), when_staged({commit}));
  member.stats.bytes_down += output.tile.value_bytes();
}

void Round::write_back(const Commit& commit) {
  Member& member = members_[commit.device];
  std::byte* const buffer = member.active->result_buffer(commit.result_buffer);
  const Matrix values = device_layout(program_.output(commit.task).written(), buffer);
  acceptance_ = ledger_.accept(commit.task, values, program_.notes_in(buffer));
  if (acceptance_ == TileProgram::Acceptance::write) {
    member.active->stager().write_back(values, to_ledger(commit.task), when_staged({commit}));
  } else {
    ++member.stats.tasks;
  }
}

Note* Round::notes_at(int device, Slot slot) const {
  return program_.notes_in(members_[device].active->address_of(slot));
}

Stager::Deliver Round::to_ledger(Task task) {
  return [this, task](Index chunk, ConstMatrix values) { ledger_.commit(task, chunk, values); };
}

Matrix Round::on_device(int device, Slot slot, ConstMatrix tile) const {
  return device_layout(tile, members_[device].active->address_of(slot));
}

Stager::Done Round::when_staged(const Part& part) {
  {
    // The staging thread that reports back has no way to handle a failed allocation.
    const std::scoped_lock lock(mutex_);
    staged_.reserve(std::bit_ceil(++transfers_in_flight_));
  }
  return [this, part](Status status) {
    {
      const std::scoped_lock lock(mutex_);
      staged_.push_back({part, status});
    }
    has_staged_.notify();
  };
}

bool Round::has_anything_to_poll() const {
  return std::ranges::any_of(members_, [](const Member& member) {
    return std::ranges::any_of(member.in_flight, [](const auto& queue) { return !queue.empty(); });
  });
}

bool Round::poll_queues() {
  bool progressed = false;
  for (Member& member : members_) {
    for (int queue = 0; queue < ActiveDevice::polled_queues; ++queue) {
      std::deque<Part>& in_flight = member.in_flight[queue];
      while (!in_flight.empty()) {
        const auto [status, done] = member.active->first_fence(queue).poll();
        if (!succeeded(in_flight.front(), status) || !done) break;
        if (in_flight.front().is_last) scheduler_.complete(in_flight.front().command);
        in_flight.pop_front();
        member.active->advance(queue);
        progressed = true;
      }
      if (queue < compute_lanes) feed_lane(member, queue);
    }
  }
  return progressed;
}

bool Round::collect_staged() {
  const EventCount::Count count = has_staged_.count();
  if (std::exchange(collected_, count) == count) return false;
  const std::scoped_lock lock(mutex_);
  for (const auto& [part, status] : staged_) {
    if (!succeeded(part, status) || !part.is_last) continue;
    scheduler_.complete(part.command);
    if (const auto* commit = std::get_if<Commit>(&part.command))
      ++members_[commit->device].stats.tasks;
  }
  transfers_in_flight_ -= staged_.size();
  staged_.clear();
  return true;
}

bool Round::succeeded(const Part& part, Status status) {
  if (status.ok() || failure_) return status.ok();
  failure_ = {.device = device_of(part.command), .status = status};
  const auto* fetch = std::get_if<Fetch>(&part.command);
  if (fetch != nullptr && fetch->peer && fetch->peer->device != fetch->device)
    failure_->peer = fetch->peer->device;
  return false;
}

}  // namespace tileblas
