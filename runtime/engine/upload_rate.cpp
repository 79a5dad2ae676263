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

/// More than the host's caches hold. It takes about 5 ms, of a call that takes over 100.
constexpr Index bytes_of_all_samples = Index{256} << 20;
constexpr Index most_sample_bytes = bytes_of_all_samples / 8;

constexpr double least_good_share = 0.9;

/// Parts of the first inputs that the program reads. Its other tiles may have no pages yet.
std::vector<ConstMatrix> samples_of(const TileProgram& program) {
  std::vector<ConstMatrix> samples;
  std::set<TileId> taken;
  Index bytes = 0;
  for (const Task task : all_tasks(program)) {
    for (Index step = 0; step < program.step_count(task); ++step) {
      for (const Input input : program.step(task, step).inputs) {
        const ConstMatrix x = program.input(input.tile).matrix.block(program.block_of(input));
        if (x.value_bytes() == 0 || !taken.insert(input.tile).second) continue;
        const Index columns = std::min(x.cols, ceil_div(most_sample_bytes, x.column_bytes()));
        samples.push_back(x.block(0, 0, x.rows, columns));
        bytes += samples.back().value_bytes();
        if (bytes >= bytes_of_all_samples) return samples;
      }
    }
  }
  return samples;
}

/// Only the second half of the samples is timed. The first is slower, since the staging threads
/// have to wake, and a long call does not notice that.
double time_uploads(std::span<ActiveDevice* const> devices, const TileProgram& program) {
  const std::vector<ConstMatrix> samples = samples_of(program);
  for (ActiveDevice* device : devices) device->reserve({{1, 0}, program.slot_bytes()});

  Uploads warming, timed;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    Uploads& uploads = i < samples.size() / 2 ? warming : timed;
    for (ActiveDevice* device : devices)
      uploads.add(*device, samples[i], device_layout(samples[i], device->address_of(0)));
  }
  check(warming.wait());
  check(timed.wait());
  const std::chrono::duration<double> time =
      std::max(timed.end() - warming.end(), Clock::duration(1));
  return static_cast<double>(timed.bytes()) / static_cast<double>(devices.size()) / time.count();
}

}  // namespace

double upload_rate(std::span<ActiveDevice* const> devices, const TileProgram& program,
                   double nominal) {
  if (devices.empty()) return nominal;
  const Clock::time_point start = Clock::now();
  const auto is_known = [=](ActiveDevice* device) { return start < device->upload_rate_expires; };
  if (std::ranges::all_of(devices, is_known)) return devices.front()->upload_rate;
  try {
    const double rate = time_uploads(devices, program);
    log::info("the host uploads ", std::lround(rate / 1e6), " MB/s to each card");
    // Much can delay an upload, and nothing can hasten one. So a good rate is kept for good, and a
    // poor one only until measuring again costs 1% of the time.
    const bool is_good = rate >= least_good_share * nominal;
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
