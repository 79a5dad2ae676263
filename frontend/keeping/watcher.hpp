#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "frontend/keeping/process_survey.hpp"
#include "frontend/keeping/write_tracker.hpp"

namespace tileblas {

/// Says whether whole pages of host memory have changed. It is the one owner of all the watches,
/// since protecting a page anew hides any write before. Safe from any thread.
///
/// It cannot see a device's writes to memory that is registered with CUDA. Its user must rule that
/// out, once a watch has begun.
class Watcher {
 public:
  using Id = std::uint64_t;

  explicit Watcher(Index (*count_descriptors)() = count_cuda_descriptors)
      : count_descriptors_(count_descriptors) {}
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher();

  /// Gives why `begin` would surely fail, if it would.
  std::optional<std::string> obstacle_to(AddressRange pages);
  /// Nothing, with why in `obstacle`, if a change could go unseen. The pages may be read once it
  /// returns. With `yields_to_cuda`, every watch ends as soon as a CUDA context is being made.
  std::optional<Id> begin(AddressRange pages, bool yields_to_cuda, std::string& obstacle);
  /// Whether nothing has written them since. Once it is false, it stays so.
  bool is_unchanged(Id id);
  /// Whether it has not yet ended, by a change or by being idle.
  bool has(Id id);
  void end(Id id);

 private:
  using Clock = std::chrono::steady_clock;

  struct Watch {
    AddressRange pages;
    int users = 1;
    Clock::time_point last_use = Clock::now();
  };

  /// The mappings to register.
  std::optional<std::vector<AddressRange>> prepare(AddressRange pages, std::string& obstacle);
  bool protect(AddressRange pages, std::string& obstacle);
  void end_if(auto condition);
  void poll();
  Clock::duration end_written_and_idle();
  void end_all_if_cuda_starts();

  std::mutex mutex_;
  std::unique_ptr<WriteTracker> tracker_;  ///< Only while there are watches.
  std::map<Id, Watch> watches_;
  Id last_id_ = 0;

  Index (*count_descriptors_)();
  std::optional<Index> cuda_descriptors_;  ///< Only while the watches yield to CUDA.
  bool has_seen_more_ = false;

  std::condition_variable has_none_;
  bool is_polling_ = false;
  std::jthread poller_;
};

}  // namespace tileblas
