#include "runtime/engine/upload_rate.hpp"

#include <cmath>

#include "runtime/device_error.hpp"
#include "runtime/engine/uploads.hpp"
#include "runtime/support/log.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

using Clock = std::chrono::steady_clock;

/// More than the host's caches hold. It takes about 3 ms, of a call that takes over 100.
constexpr Index sample_bytes = Index{128} << 20;

/// So short a sample runs somewhat below the rate of a long call.
constexpr double least_good_share = 0.75;

double time_uploads(std::span<ActiveDevice* const> devices, const TileProgram& program) {
  std::vector<ConstMatrix> tiles;
  Index bytes = 0;
  for (TileId tile = 0; tile < program.input_count && bytes < sample_bytes; ++tile) {
    tiles.push_back(program.input(tile).matrix);
    bytes += tiles.back().value_bytes();
  }
  for (ActiveDevice* device : devices) device->reserve({{1, 0}, program.slot_bytes()});

  Uploads uploads;
  const auto start = Clock::now();
  for (const ConstMatrix tile : tiles) {
    for (ActiveDevice* device : devices)
      uploads.add(*device, tile, device_layout(tile, device->address_of(0)));
  }
  check(uploads.wait());
  const std::chrono::duration<double> time = Clock::now() - start;
  return static_cast<double>(bytes) / time.count();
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
