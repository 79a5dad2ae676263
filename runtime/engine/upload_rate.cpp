#include "runtime/engine/upload_rate.hpp"

#include <latch>
#include <limits>

#include "runtime/device_error.hpp"
#include "runtime/support/log.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

/// More than the host's caches hold. It takes about 3 ms, of a call that takes over 100.
constexpr Index sample_bytes = Index{128} << 20;

constexpr std::chrono::seconds lifetime_of_a_rate{2};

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

double UploadRate::measure(std::span<ActiveDevice* const> devices, const TileProgram& program) {
  const auto now = std::chrono::steady_clock::now();
  if (now >= fresh_until_) {
    try {
      before_ = std::exchange(latest_, time_uploads(devices, program));
    } catch (const std::exception&) {
      for (ActiveDevice* device : devices) device->quiesce();
      return std::numeric_limits<double>::infinity();
    }
    // A first rate may be an odd one, so the next call takes another.
    if (before_ > 0) fresh_until_ = now + lifetime_of_a_rate;
    log::info("the host uploads ", std::lround(latest_ / 1e6), " MB/s to each card");
  }
  // Much can delay an upload, and nothing can hasten one.
  return std::max(latest_, before_);
}

}  // namespace tileblas
