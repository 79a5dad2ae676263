#pragma once

#include <vector>

namespace tileblas {

/// The program's threads that are making calls, and the queue of those that wait for the GPUs.
/// Times are in seconds.
class Callers {
 public:
  /// Counts those that are in a call or have just made one, and `thread`.
  int count(const void* thread, double now);
  /// `end` is when the thread's call ended, or the latest that it is expected to. The CPU library
  /// may jump out of a call, so no thread counts for ever.
  void note(const void* thread, double end);

  /// How long a call would wait for the GPUs.
  double wait(double now) const;
  void join_queue(double now, double expected);
  void leave_queue(double expected);
  /// Returns when the one before it ended.
  double note_end_of_offload(double now);

 private:
  struct Caller {
    const void* thread;
    double end;
  };

  std::vector<Caller> callers_;
  int queued_ = 0;
  double queued_seconds_ = 0;
  double first_began_ = 0;  ///< The first in the queue.
  double last_ended_ = 0;
};

}  // namespace tileblas
