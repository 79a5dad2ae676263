#include "runtime/schedule/tile_cache.hpp"

#include <stdexcept>
#include <utility>

namespace tileblas {

TileCache::TileCache(int slots, Index tiles) : entries_(slots), slot_of_(tiles, none) {
  for (Slot slot = 0; slot < slots; ++slot) {
    entries_[slot].node = free_.insert(free_.end(), slot);
  }
}

Slot TileCache::claim() {
  if (free_.empty()) throw std::logic_error("every slot of the tile cache is in use");
  const Slot slot = free_.front();
  if (forget(slot)) ++evictions_;
  acquire(slot);
  return slot;
}

Slot TileCache::claim_for(TileId tile) {
  const Slot slot = claim();
  label(slot, tile);
  return slot;
}

void TileCache::label(Slot slot, TileId tile) {
  entries_[slot].tile = tile;
  slot_of_[tile] = slot;
}

bool TileCache::forget(Slot slot) {
  const TileId tile = std::exchange(entries_[slot].tile, none);
  if (tile != none) slot_of_[tile] = none;
  return tile != none;
}

void TileCache::acquire(Slot slot) {
  Entry& entry = entries_[slot];
  if (entry.users++ == 0) in_use_.splice(in_use_.end(), free_, entry.node);
}

void TileCache::release(Slot slot, bool keep) {
  Entry& entry = entries_[slot];
  if (--entry.users > 0) return;
  if (!keep) forget(slot);
  free_.splice(entry.tile == none ? free_.begin() : free_.end(), in_use_, entry.node);
}

}  // namespace tileblas
