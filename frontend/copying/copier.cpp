#include "frontend/copying/copier.hpp"

#include <algorithm>
#include <bit>

#include "frontend/cpu_library/thread_limit.hpp"
#include "frontend/loader/loader.hpp"
#include "frontend/machine/process_cores.hpp"
#include "frontend/state/caller_state.hpp"
#include "frontend/state/thread_state.hpp"
#include "runtime/support/spinning.hpp"

namespace tileblas {

Copier::Attempt Copier::try_sharing(const StridedCopy& copy, const void* cpu_function) noexcept
    try {
  const OffloadRule rule = settings_.offload(Api::blas);
  if (rule.mode == OffloadRule::never || copy.to_step == 0 || overlap(copy.source(), copy.target()))
    return {};
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return has_other_callers(Clock::now()), Attempt{};

  CopyTrials& trials = trials_[{std::bit_width<std::uint64_t>(copy.bytes()), copy.from_step != 1,
                                copy.to_step != 1}];
  const bool is_forced = rule.mode != OffloadRule::automatic && rule.size == 0;
  const CopyTrials::Way way = is_forced ? CopyTrials::Way::shared : trials.choose();
  if (way == CopyTrials::Way::alone_and_untimed) return {};

  const CallerState preserved;
  const int threads = threads_for(copy, cpu_function);
  if (threads < 2 || is_in_a_parallel_region()) return {};
  const Attempt attempt{way == CopyTrials::Way::shared, is_forced ? nullptr : &trials,
                        Clock::now()};
  if (has_other_callers(attempt.start)) return {};
  if (attempt.is_made) team_.make(copy, threads);
  return attempt;
} catch (const std::exception&) {
  return {};
}

// Helpers spin between copies, which may slow what the program does there. So that time counts too.
std::chrono::nanoseconds Copier::learn(const StridedCopy& copy, const Attempt& attempt) noexcept {
  if (attempt.trials == nullptr) return {};
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return {};
  const CallerState preserved;
  const Clock::time_point start =
      std::clamp(last_end_, attempt.start - time_before_sleep, attempt.start);
  last_end_ = Clock::now();
  using Seconds = std::chrono::duration<double>;
  const Seconds saved(attempt.trials->learn(copy.bytes(), Seconds(last_end_ - start).count()));
  return std::chrono::round<std::chrono::nanoseconds>(saved);
}

// A library that has no thread limit to ask for is taken to be serial.
int Copier::threads_for(const StridedCopy& copy, const void* cpu_function) {
  constexpr Index least_bytes_each = 4096;
  const int limit = thread_limit_beside(cpu_function).value_or(1);
  if (limit < 2) return 1;
  if (!cores_) cores_ = usable_cores();
  return static_cast<int>(
      std::min<Index>({limit, *cores_, settings_.get()->threads.value_or(limit),
                       CopyTeam::most_threads, copy.bytes() / least_bytes_each}));
}

// A process may have several OpenMP runtimes, as with Python's wheels. The question would start
// LLVM's or Intel's, and a second of those to start ends the process. Counting its threads does
// not.
bool Copier::is_in_a_parallel_region() {
  if (const std::uint64_t now = loader_generation(); generation_ != now) {
    runtimes_.clear();
    LoadedObjects().for_each([this](const LoadedObject& object) {
      if (void* const question = object.find({"omp_in_parallel"})) {
        runtimes_.push_back(
            {reinterpret_cast<int (*)()>(question),
             reinterpret_cast<int (*)(void*)>(object.find({"__kmpc_global_num_threads"}))});
      }
    });
    generation_ = now;
  }
  return std::ranges::any_of(runtimes_, [](OpenMp runtime) {
    return (runtime.count_threads == nullptr || runtime.count_threads(nullptr) > 1) &&
           runtime.is_in_parallel() != 0;
  });
}

// Threads that copy in turn are a parallel region of the program's own.
bool Copier::has_other_callers(Clock::time_point now) {
  constexpr std::chrono::milliseconds longest_pause{200};
  const void* const self = &ThreadState::get();
  if (const void* const last = last_caller_.exchange(self); last != nullptr && last != self)
    callers_changed_ = now;
  return now - callers_changed_.load() < longest_pause;
}

}  // namespace tileblas
