#pragma once

#include <list>
#include <optional>
#include <vector>

#include "runtime/schedule/command.hpp"

namespace tileblas {

/// Which tile is in which slot of one device. Each slot counts its users; free ones are reused in
/// least-recently-used order. The number of slots is fixed, which is what holds the memory cap.
class TileCache {
 public:
  TileCache(Slots slots, Index tiles);

  std::optional<Slot> find(TileId tile) const {
    return slot_of_[tile] == none ? std::nullopt : std::optional(slot_of_[tile]);
  }
  std::optional<TileId> tile_in(Slot slot) const {
    return entries_[slot].tile == none ? std::nullopt : std::optional(entries_[slot].tile);
  }
  bool is_in_use(Slot slot) const { return entries_[slot].users > 0; }
  bool has_room_for(Slots wanted) const;
  Slots slots() const { return slots_; }
  Index evictions() const { return evictions_; }

  /// Takes an empty slot, else the least recently used one, and acquires it. One must be free.
  Slot claim(bool is_deep = false);
  /// As `claim`, for a tile that `find` will know from now on.
  Slot claim_for(TileId tile, bool is_deep = false);

  /// Lets `find` know what a claimed slot holds.
  void label(Slot slot, TileId tile);
  /// Undoes `label`, and tells whether there was one.
  bool forget(Slot slot);

  void acquire(Slot slot);
  /// Without `keep`, the last user leaves the slot empty.
  void release(Slot slot, bool keep = true);

 private:
  static constexpr int none = -1;

  struct Entry {
    TileId tile = none;
    int users = 0;
    std::list<Slot>::iterator node;
  };

  std::list<Slot>& free_list_of(Slot slot) { return slot < slots_.general ? free_ : free_deep_; }

  Slots slots_;
  std::vector<Entry> entries_;
  std::vector<Slot> slot_of_;
  std::list<Slot> free_;  ///< The next to be claimed comes first.
  std::list<Slot> free_deep_;
  std::list<Slot> in_use_;  ///< Keeps the nodes, so that `acquire` never allocates.
  Index evictions_ = 0;
};

}  // namespace tileblas
