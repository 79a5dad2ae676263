#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/matrix.hpp"

namespace tileblas {

/// Finds out whether one kind of copy is faster shared or alone, by timing turns of each. It has no
/// clock of its own.
class CopyTrials {
 public:
  enum class Way : std::uint8_t { alone, shared, alone_and_untimed };

  Way choose() {
    if (untimed_calls_ == 0) return shared_turns_left_ > 0 ? Way::shared : Way::alone;
    --untimed_calls_;
    return Way::alone_and_untimed;
  }

  /// Of a copy that was timed. Returns the seconds that it saved.
  double learn(Index bytes, double seconds) {
    const double saved =
        shared_turns_left_ > 0 ? seconds_per_byte_ * static_cast<double>(bytes) - seconds : 0;
    turn_ = {turn_.calls + 1, turn_.bytes + bytes, turn_.seconds + seconds};
    if (turn_.seconds >= seconds_of_a_turn) end_turn();
    return saved;
  }

 private:
  static constexpr double seconds_of_a_turn = 1e-3;
  static constexpr double least_gain = 1.15;
  /// The first turn starts the threads, and any may be disturbed.
  static constexpr int losses_to_stop = 3;
  static constexpr int shared_turns = 128;
  /// In turns. A trial that fails then costs a few percent at most, and less each time.
  static constexpr Index least_pause = 64, longest_pause = 4096;

  void end_turn() {
    const double rate = turn_.seconds / static_cast<double>(turn_.bytes);
    if (shared_turns_left_ == 0) {
      seconds_per_byte_ = rate;
      calls_in_a_turn_ = turn_.calls;
      shared_turns_left_ = shared_turns;
      losses_ = 0;
    } else if (least_gain * rate < seconds_per_byte_) {
      losses_ = 0;
      if (--shared_turns_left_ == 0) pause_ = least_pause;
    } else if (++losses_ == losses_to_stop) {
      shared_turns_left_ = 0;
      untimed_calls_ = pause_ * calls_in_a_turn_;
      pause_ = std::min(2 * pause_, longest_pause);
    }
    turn_ = {};
  }

  struct Turn {
    Index calls = 0;
    Index bytes = 0;
    double seconds = 0;
  };

  Turn turn_;
  double seconds_per_byte_ = 0;  ///< Alone, as is the next.
  Index calls_in_a_turn_ = 0;
  int shared_turns_left_ = 0;
  int losses_ = 0;  ///< In a row.
  Index untimed_calls_ = 0;
  Index pause_ = least_pause;
};

}  // namespace tileblas
