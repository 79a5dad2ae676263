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

/// Takes memory for as many of those columns as it can get, and returns where they end.
Index allocate_parts(ActiveDevice& active, ConstMatrix matrix, Range columns, Index spare_bytes,
                     Uploads& uploads) {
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
    const KeptParts::Part& part = active.kept().add(matrix, range, std::move(memory));
    uploads.add(active, part.on_host(), part.on_device());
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

std::optional<Outcome> spread(KeptOperand& operand, Index spare_bytes, CallContext& call) {
  DevicePool& pool = call.pool;
  const ConstMatrix matrix = operand.matrix;
  Workers workers(call);
  workers.fill(ceil_div(matrix.cols, least_columns));
  std::vector<Worker>& all = workers.all;
  if (all.empty()) return Outcome::no_device;
  // The CPU takes what the cards have no room for, so a `host` device beside them adds nothing.
  if (!pool.spec(all.front().id).is_host)
    std::erase_if(all, [&](const Worker& worker) { return pool.spec(worker.id).is_host; });

  if (operand.is_watched) {
    operand.obstacle = on_device(pool, all.front().id, [&](ActiveDevice& active) {
      return check(active.device().obstacle_to_watching(matrix));
    });
    if (operand.obstacle != nullptr) operand.version = no_version;
  }

  // Those with the least room go first, so that the others make up for them.
  std::ranges::stable_sort(all, {}, &Worker::budget);
  std::vector<Uploads> uploads(all.size());
  Index next = 0;
  for (Index i = 0; i < std::ssize(all); ++i) {
    // A later call may bring more vectors than this one.
    const Index spare = std::max(spare_bytes, all[i].budget / 32) + 2 * slot_alignment;
    const Index room = (all[i].budget - spare) / device_layout(matrix, nullptr).pitch();
    const Index count = std::min(room, ceil_div(matrix.cols - next, std::ssize(all) - i));
    on_device(pool, all[i].id, [&](ActiveDevice& active) {
      active.kept().drop(matrix);
      if (count > 0) next = allocate_parts(active, matrix, {next, next + count}, spare, uploads[i]);
    });
  }
  for (Index i = 0; i < std::ssize(all); ++i) {
    on_device(pool, all[i].id, [&](ActiveDevice& active) {
      check(uploads[i].wait());
      active.quiesce();
      pool.record(all[i].id, {.bytes_up = uploads[i].bytes(), .peak_bytes = active.held_bytes()});
    });
  }
  for (const Worker& worker : all) pool.active(worker.id).kept().seal(operand.version);
  operand.was_uploaded = true;
  return next > 0 ? std::nullopt : std::optional(Outcome::no_memory);
}

}  // namespace tileblas
