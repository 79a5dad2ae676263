#include "runtime/engine/upload_rate.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "runtime/device_error.hpp"
#include "runtime/engine/uploads.hpp"
#include "runtime/schedule/placement.hpp"
#include "runtime/support/log.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

using Clock = std::chrono::steady_clock;

/// A good host uploads a sample in 3 ms, of a call that takes over 100.
constexpr Index sample_bytes = Index{128} << 20;
constexpr Index most_tile_bytes = sample_bytes / 4;

/// After a rest, a host takes several milliseconds to reach its rate. So it gets this long to show
/// a good one, and at least two samples.
constexpr std::chrono::milliseconds patience{14};
constexpr std::size_t least_samples = 2;
constexpr std::size_t most_samples = 5;

constexpr double least_good_share = 0.9;

using Sample = std::vector<ConstMatrix>;

/// Parts of the first inputs that the program reads. Its other tiles may have no pages yet.
std::vector<Sample> samples_of(const TileProgram& program) {
  std::vector<Sample> samples;
  std::set<TileId> taken;
  Index bytes = 0;
  for (const Task task : all_tasks(program)) {
    for (Index step = 0; step < program.step_count(task); ++step) {
      for (const Input input : program.step(task, step).inputs) {
        const ConstMatrix x = program.input(input.tile).matrix.block(program.block_of(input));
        if (x.value_bytes() == 0 || !taken.insert(input.tile).second) continue;
        if (bytes >= std::ssize(samples) * sample_bytes) {
          if (samples.size() == most_samples) return samples;
          samples.emplace_back();
        }
        const Index columns = std::min(x.cols, ceil_div(most_tile_bytes, x.column_bytes()));
        samples.back().push_back(x.block(0, 0, x.rows, columns));
        bytes += samples.back().back().value_bytes();
      }
    }
  }
  return samples;
}

Uploads begin_uploading(std::span<const ConstMatrix> tiles,
                        std::span<ActiveDevice* const> devices) {
  Uploads uploads;
  for (const ConstMatrix& x : tiles) {
    for (ActiveDevice* device : devices)
      uploads.add(*device, x, device_layout(x, device->address_of(0)));
  }
  return uploads;
}

/// The last buffers of a stream can take 2 ms longer than the others, which would make a fast host
/// seem slow. So more uploads follow those that are timed.
double rate_of(const Sample& sample, std::span<ActiveDevice* const> devices) {
  const Clock::time_point start = Clock::now();
  Uploads timed = begin_uploading(sample, devices);
  Uploads following = begin_uploading(std::span(sample).first(sample.size() / 2), devices);
  check(timed.wait());
  const std::chrono::duration<double> time = Clock::now() - start;
  check(following.wait());
  return static_cast<double>(timed.bytes()) / static_cast<double>(devices.size()) / time.count();
}

/// Much can delay an upload and nothing can hasten one, so the best sample counts.
double best_rate(std::span<ActiveDevice* const> devices, const TileProgram& program, double good) {
  const std::vector<Sample> samples = samples_of(program);
  for (ActiveDevice* device : devices) device->reserve({{1, 0}, program.slot_bytes()});
  const Clock::time_point end = Clock::now() + patience;
  double best = 0;
  for (std::size_t i = 0; i < most_samples && best < good; ++i) {
    if (i >= least_samples && Clock::now() > end) break;
    best = std::max(best, rate_of(samples.at(std::min(i, samples.size() - 1)), devices));
  }
  return best;
}

}  // namespace

double upload_rate(std::span<ActiveDevice* const> devices, const TileProgram& program,
                   double nominal) {
  if (devices.empty()) return nominal;
  const Clock::time_point start = Clock::now();
  const auto is_known = [=](ActiveDevice* device) { return start < device->upload_rate_expires; };
  if (std::ranges::all_of(devices, is_known)) return devices.front()->upload_rate;
  try {
    const double good = least_good_share * nominal;
    const double rate = best_rate(devices, program, good);
    log::info("the host uploads ", std::lround(rate / 1e6), " MB/s to each card");
    // A good rate is kept for good, and a poor one only until measuring again costs 1% of the time.
    const bool is_good = rate >= good;
    for (ActiveDevice* device : devices) {
      device->upload_rate = is_good ? nominal : rate;
      device->upload_rate_expires =
          is_good ? Clock::time_point::max() : start + 100 * (Clock::now() - start);
    }
    return devices.front()->upload_rate;
  } catch (const std::exception&) {
    for (ActiveDevice* device : devices) device->quiesce();
    return nominal;
  }
}

}  // namespace tileblas
