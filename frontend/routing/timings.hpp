#pragma once

#include <algorithm>
#include <array>

namespace tileblas {

/// What one kind of call takes on one processor, as a multiple of the first guess.
///
/// It is the median of the last three timings, so that no single one changes it. A timing is the
/// mean of a few short calls, since a program pays for their occasional delays too.
class Timings {
 public:
  static constexpr double seconds_of_one = 0.01;

  /// How much of a timing a call makes.
  static double weight(double seconds) { return std::clamp(seconds / seconds_of_one, 0.125, 1.0); }

  /// `ratio` stands in for the timings that are still to come.
  explicit Timings(double ratio) : last_{ratio, ratio, ratio} {}

  double ratio() const {
    const auto [low, high] = std::minmax(last_[0], last_[1]);
    return std::clamp(last_[2], low, high);
  }

  void add(double seconds, double guess) {
    open_ = {open_.seconds + seconds, open_.guess + guess, open_.weight + weight(seconds)};
    if (open_.weight < 1) return;
    last_ = {last_[1], last_[2], open_.seconds / open_.guess};
    open_ = {};
  }

 private:
  struct Sums {
    double seconds = 0;
    double guess = 0;
    double weight = 0;
  };

  std::array<double, 3> last_;
  Sums open_;
};

}  // namespace tileblas
