#include "runtime/engine/upload_rate.hpp"

#include <cmath>
#include <latch>

#include "runtime/device_error.hpp"
#include "runtime/support/log.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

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

  // It is shared, since the uploads outlive this function if one cannot be added.
  const auto arrived = std::make_shared<std::latch>(std::ssize(tiles) * std::ssize(devices));
  const auto start = std::chrono::steady_clock::now();
  for (const ConstMatrix tile : tiles) {
    for (ActiveDevice* device : devices) {
      device->stager().upload(tile, device_layout(tile, device->address_of(0)),
                              [arrived](Status /*status*/) { arrived->count_down(); });
    }
  }
  arrived->wait();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return static_cast<double>(bytes) / time.count();
}

}  // namespace

// Much can delay an upload, and nothing can hasten one. So a good rate is kept, and a poor one is
// not.
double upload_rate(std::span<ActiveDevice* const> devices, const TileProgram& program,
                   double nominal) {
  if (std::ranges::all_of(devices, &ActiveDevice::is_fed_well)) return nominal;
  try {
    const double rate = time_uploads(devices, program);
    log::info("the host uploads ", std::lround(rate / 1e6), " MB/s to each card");
    if (rate < least_good_share * nominal) return rate;
    for (ActiveDevice* device : devices) device->is_fed_well = true;
  } catch (const std::exception&) {
    for (ActiveDevice* device : devices) device->quiesce();
  }
  return nominal;
}

}  // namespace tileblas
