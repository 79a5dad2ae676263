#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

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

  Watcher() = default;
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher();

  /// Nothing, with why in `obstacle`, if a change could go unseen. The pages may be read once it
  /// returns.
  std::optional<Id> begin(AddressRange pages, std::string& obstacle);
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

  bool protect(AddressRange pages, std::string& obstacle);
  void end_if(auto condition);
  void poll();

  std::mutex mutex_;
  std::unique_ptr<WriteTracker> tracker_;  ///< Only while there are watches.
  std::map<Id, Watch> watches_;
  Id last_id_ = 0;

  std::condition_variable has_none_;
  bool is_polling_ = false;
  std::jthread poller_;
};

}  // namespace tileblas
