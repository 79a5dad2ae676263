#include "runtime/engine/engine.hpp"

#include <utility>

#include "runtime/engine/spreading.hpp"
#include "runtime/support/log.hpp"

namespace tileblas {

Engine::Engine(EngineConfig config)
    : config_(std::move(config)),
      thread_("tileblas", {config_.idle_release, [this] { close_devices(); }, time_before_sleep}) {}

// No result depends on such a job, so one that cannot be queued is dropped.
void Engine::do_soon(auto job) noexcept {
  try {
    if (thread_.is_running())
      thread_.post([shared = std::make_shared<decltype(job)>(std::move(job))] { (*shared)(); });
  } catch (const std::exception&) {
    return;
  }
}

void Engine::select(const std::vector<DeviceSpec>& specs) {
  thread_.call([&] {
    is_warm_ = false;
    if (!is_shut_down_) pool_.select(specs);
  });
}

Outcome Engine::run(const Problem& problem, const Tuning& tuning,
                    std::chrono::nanoseconds* opening) noexcept {
  CallContext call{pool_,        is_shut_down_,           tuning, problem.cpu_kernel,
                   problem.kept, problem.wants_card_alone};
  Execution execution(problem.stages, call);
  Outcome outcome = Outcome::failed;
  try {
    const auto job = [&] {
      use_cap(tuning.memory);
      outcome = execution.run_on_devices();
      is_warm_ =
          outcome == Outcome::done ||
          (is_warm_ && (outcome == Outcome::no_memory || outcome == Outcome::busy ||
                        outcome == Outcome::unsupported || outcome == Outcome::check_failed));
    };
    const bool is_thin =
        !problem.stages.empty() && std::holds_alternative<ThinStage>(problem.stages.front());
    thread_.call(job, is_thin ? spinning_for_a_thin_call : std::chrono::microseconds(0));
  } catch (const std::exception& error) {
    log::setback(log::on_the_cpu, "cannot use the devices: ", error.what());
  }
  if (opening != nullptr) *opening = call.time_opening;
  // Freeing takes 4 ms for each GiB, for which the caller need not wait.
  if (call.spent_memory)
    do_soon([memory = std::move(call.spent_memory)]() mutable { memory.reset(); });
  if (outcome == Outcome::done) return outcome;
  const SignalsAllowed while_computing;
  config_.before_cpu();
  return execution.is_half_written() ? execution.finish_on_cpu() : outcome;
}

const char* Engine::open_for_watching(std::optional<MemoryCap> cap) noexcept try {
  return thread_.call([&]() -> const char* {
    if (is_shut_down_) return "the process is exiting";
    use_cap(cap);
    for (const DevicePool::Id id : pool_.open(pool_.candidates())) {
      const auto ask = [](ActiveDevice& active) {
        return check(active.device().obstacle_to_watching({}));
      };
      if (const char* const obstacle = on_device(pool_, id, ask)) return obstacle;
    }
    return nullptr;
  });
} catch (const std::exception&) {
  return "a device has failed";
}

void Engine::use_cap(std::optional<MemoryCap> cap) {
  if (std::exchange(cap_, cap) != cap) close_devices();
}

void Engine::release() {
  if (thread_.is_running()) thread_.call([this] { close_devices(); });
}

void Engine::release_soon() noexcept {
  do_soon([this] { close_devices(); });
}

void Engine::drop_soon(Version version) noexcept {
  do_soon([=, this] {
    if (!is_shut_down_)
      pool_.for_each_open([=](ActiveDevice& active) { active.kept().drop(version); });
  });
}

void Engine::shut_down() {
  is_shut_down_ = true;
  thread_.flush_for(longest_wait_at_exit);
}

void Engine::close_devices() {
  is_warm_ = false;
  if (!is_shut_down_) pool_.close_all();
}

}  // namespace tileblas
