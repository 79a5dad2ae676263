#pragma once

#include <array>
#include <atomic>
#include <thread>

#include "frontend/copying/strided_copy.hpp"

namespace tileblas {

/// Threads that help one caller at a time with its copies. numpy transposes a matrix with a COPY
/// for each column, of some microseconds. So helpers spin between copies, and end soon after the
/// last.
class CopyTeam {
 public:
  static constexpr int most_threads = 12;

  /// `threads` count the caller, which does the part of any helper that is late or cannot start.
  void make(const StridedCopy& copy, int threads) noexcept;

 private:
  enum class Part : std::uint8_t { none, offered, taken };

  struct alignas(64) Helper {
    std::atomic<Part> part = Part::none;
    std::atomic<bool> is_running = false;
  };

  void start_helpers() noexcept;
  void serve(int number);
  bool take_part(int number);

  StridedCopy copy_;
  int threads_ = 1;
  std::array<Helper, most_threads> helpers_;  ///< The first stands for the caller.
  std::array<std::jthread, most_threads> helper_threads_;
};

}  // namespace tileblas
