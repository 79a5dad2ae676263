#include "lapack/programs/householder.hpp"

#include <atomic>
#include <bit>

#include "frontend/machine/in_parallel.hpp"
#include "runtime/staging/host_copy.hpp"

namespace tileblas::lapack {
namespace {

constexpr Index narrowest_strip = 32;

/// cuBLAS's 32-bit interface overflows on a wider one.
Index widest_strip(const Call& call) {
  return std::numeric_limits<std::int32_t>::max() / (call.a.rows + 128);
}

}  // namespace

bool has_strips(const Call& call) { return widest_strip(call) >= narrowest_strip; }

Stage householder_stage(const Call& call, Cut* cut, std::shared_ptr<void> owner) {
  // Each device pins at least one strip on the host.
  constexpr Index most_bytes = Index{512} << 20;
  const auto fitting =
      static_cast<Index>(std::bit_floor<std::uint64_t>(most_bytes / call.a.column_bytes()));
  const Index size = Shape{call.a.rows, std::max(call.a.cols, std::min(call.b.rows, call.b.cols)),
                           call.values.rows}
                         .size();
  return TiledStage{
      .size = size,
      .cut = [call, cut, owner = std::move(owner)](
                 TileSizes sizes) { return cut(call, std::min(sizes.edge, widest_strip(call))); },
      .strip_width = std::clamp(fitting, narrowest_strip, strip_width_for(call.values.rows)),
      .replaces_a_whole_task = true};
}

bool has_moderate_columns(const Call& call) {
  std::atomic<bool> are_moderate = true;
  for (const ConstMatrix x : {call.a, call.b}) {
    in_parallel(x.cols, x.column_bytes(), [&](Index j) {
      const int exponent = greatest_exponent(x.block(0, j, x.rows, 1));
      if (exponent != exponent_of_zero && !is_moderate(exponent, x.precision)) are_moderate = false;
    });
  }
  return are_moderate;
}

}  // namespace tileblas::lapack
