#include "runtime/schedule/tile_cache.hpp"

#include <stdexcept>
#include <utility>

namespace tileblas {

TileCache::TileCache(Slots slots, Index tiles)
    : slots_(slots), entries_(slots.total()), slot_of_(tiles, none) {
  for (Slot slot = 0; slot < slots.total(); ++slot) {
    std::list<Slot>& free = free_list_of(slot);
    entries_[slot].node = free.insert(free.end(), slot);
  }
}

bool TileCache::has_room_for(Slots wanted) const {
  return wanted.general <= std::ssize(free_) && wanted.deep <= std::ssize(free_deep_);
}

Slot TileCache::claim(bool is_deep) {
  const std::list<Slot>& free = is_deep ? free_deep_ : free_;
  if (free.empty()) throw std::logic_error("every slot of the tile cache is in use");
  const Slot slot = free.front();
  if (forget(slot)) ++evictions_;
  acquire(slot);
  return slot;
}

Slot TileCache::claim_for(TileId tile, bool is_deep) {
  const Slot slot = claim(is_deep);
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
  if (entry.users++ == 0) in_use_.splice(in_use_.end(), free_list_of(slot), entry.node);
}

void TileCache::release(Slot slot, bool keep) {
  Entry& entry = entries_[slot];
  if (--entry.users > 0) return;
  if (!keep) forget(slot);
  std::list<Slot>& free = free_list_of(slot);
  free.splice(entry.tile == none ? free.begin() : free.end(), in_use_, entry.node);
}

}  // namespace tileblas
