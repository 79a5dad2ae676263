#include "runtime/engine/spreading.hpp"

#include <limits>

#include "runtime/engine/uploads.hpp"
#include "runtime/engine/workers.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas {
namespace {

/// cuBLAS's 32-bit interface overflows on a matrix of more.
constexpr Index most_elements_in_a_part = std::numeric_limits<std::int32_t>::max();

/// Fewer are not worth another device's latency.
constexpr Index least_columns = 16;

/// Asking whether memory is pinned takes as long as uploading it. So the next columns are asked
/// about while these travel.
void upload(ActiveDevice& active, const KeptParts::Part& part, KeptOperand& operand,
            Uploads& uploads) {
  constexpr Index bytes_at_once = Index{32} << 20;
  const ConstMatrix host = part.on_host();
  const Index width = std::max<Index>(bytes_at_once / host.pitch(), 1);
  for (Index left = 0; left < host.cols; left += width) {
    const Block block{0, left, host.rows, std::min(width, host.cols - left)};
    check_watch(operand, host.block(block), active);
    uploads.add(active, host.block(block), part.on_device().block(block));
  }
}

/// Takes memory for as many of those columns as it can get, starts uploading them, and returns
/// where they end.
Index place(ActiveDevice& active, KeptOperand& operand, Range columns, Index spare_bytes,
            Uploads& uploads) {
  const ConstMatrix matrix = operand.matrix;
  const Matrix layout = device_layout(matrix, nullptr);
  active.make_room(columns.size() * layout.pitch() + spare_bytes);
  const Index widest = std::max<Index>(most_elements_in_a_part / layout.ld, 1);
  Index next = columns.first;
  while (next < columns.end) {
    const Range range{next, std::min(next + widest, columns.end)};
    const Index bytes = device_bytes(matrix.block(0, 0, matrix.rows, range.size()));
    auto [status, memory] = active.device().allocate(MemoryKind::tiles, bytes);
    if (status.fault == Fault::out_of_memory) break;  // Another process was quicker.
    check(status);
    upload(active, active.kept().add(matrix, range, std::move(memory)), operand, uploads);
    next = range.end;
  }
  return next;
}

}  // namespace

std::vector<PlacedPart> parts_of(DevicePool& pool, Version version) {
  std::vector<PlacedPart> parts;
  for (const DevicePool::Id id : pool.candidates()) {
    if (!pool.is_open(id)) continue;
    for (const KeptParts::Part* part : pool.active(id).kept().use(version))
      parts.push_back({id, part});
  }
  std::ranges::sort(parts, {}, [](PlacedPart placed) { return placed.part->columns.first; });
  return parts;
}

void check_watch(KeptOperand& operand, ConstMatrix memory, ActiveDevice& active) {
  if (operand.is_watched && operand.obstacle == nullptr)
    operand.obstacle = check(active.device().obstacle_to_watching(memory));
}

std::optional<Outcome> spread(KeptOperand& operand, Index spare_bytes, bool must_fit,
                              CallContext& call) {
  DevicePool& pool = call.pool;
  const ConstMatrix matrix = operand.matrix;
  Workers workers(call);
  workers.fill(ceil_div(matrix.cols, least_columns));
  std::vector<Worker>& all = workers.all;
  if (all.empty()) return Outcome::no_device;
  // The CPU takes what the cards have no room for, so a `host` device beside them adds nothing.
  if (!pool.spec(all.front().id).is_host)
    std::erase_if(all, [&](const Worker& worker) { return pool.spec(worker.id).is_host; });

  const auto spare_of = [&](const Worker& worker) {
    // A later call may bring more vectors than this one.
    return std::max(spare_bytes, worker.budget / 32) + 2 * slot_alignment;
  };
  const auto room_of = [&](const Worker& worker) {
    return std::max<Index>(worker.budget - spare_of(worker), 0) /
           device_layout(matrix, nullptr).pitch();
  };
  Index room = 0;
  for (const Worker& worker : all) room += room_of(worker);
  if (room < (must_fit ? matrix.cols : 1)) return Outcome::no_memory;

  pool.for_each_open([&](ActiveDevice& active) { active.kept().clear_for(matrix); });

  // Those with the least room go first, so that the others make up for them.
  std::ranges::stable_sort(all, {}, &Worker::budget);
  std::vector<Uploads> uploads(all.size());
  Index next = 0;
  for (Index i = 0; i < std::ssize(all); ++i) {
    const Index count =
        std::min(room_of(all[i]), ceil_div(matrix.cols - next, std::ssize(all) - i));
    if (count == 0) continue;
    next = on_device(pool, all[i].id, [&](ActiveDevice& active) {
      return place(active, operand, {next, next + count}, spare_of(all[i]), uploads[i]);
    });
  }
  for (Index i = 0; i < std::ssize(all); ++i) {
    on_device(pool, all[i].id, [&](ActiveDevice& active) {
      check(uploads[i].wait());
      active.quiesce();
      pool.record(all[i].id, {.bytes_up = uploads[i].bytes(), .peak_bytes = active.held_bytes()});
    });
  }
  if (operand.obstacle != nullptr) operand.version = no_version;
  for (const Worker& worker : all) pool.active(worker.id).kept().seal(operand.version, next);
  operand.was_uploaded = true;
  return next > 0 ? std::nullopt : std::optional(Outcome::no_memory);
}

}  // namespace tileblas
