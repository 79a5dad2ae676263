#pragma once

#include "lapack/programs/in_strips.hpp"
#include "lapack/programs/kernels.hpp"
#include "lapack/programs/strip_groups.hpp"

namespace tileblas::lapack {

/// What LAPACK's programs have in common: one chain, with a task for each strip that is written.
///
/// Strips are numbered through A and then B. Each is two inputs: its old values, and its result.
class StripProgram : public TileProgram {
 public:
  InputTile input(TileId id) const override {
    if (is_deep(id)) return groups_.input(id);
    const Index number = id % strip_count();
    const bool is_written = number >= first_written_;
    if (id == old(number))
      return {strip(number), is_written ? Readers::one_task : Readers::one_pass};
    // A result that does not exist, or that nobody reads, needs no slot.
    if (!is_written || number >= a_.count()) return {strip(number), Readers::one_task};
    return {.matrix = strip(number),
            .producer = Task{is_backwards_ ? strip_count() - 1 - number : number - first_written_}};
  }
  Block block_of(Input part) const final {
    if (is_deep(part.tile)) return TileProgram::block_of(part);
    const Index number = part.tile % strip_count();
    return strips_of(number).block_of(strip(number), part.part);
  }
  Gathering gather(TileId id, std::byte* slot, std::byte* /*scratch*/) const final {
    return groups_.gather(*this, id, slot);
  }

  std::optional<TileId> result(Task task) const final {
    return strip_of(task) < a_.count() ? std::optional(result_of(strip_of(task))) : std::nullopt;
  }

 protected:
  /// `note_room` is the most notes that a slot must hold.
  StripProgram(Strips a, Strips b, bool writes_a, Index note_room = 0)
      : a_(a), b_(b), first_written_(writes_a ? 0 : a.count()) {
    task_rows = strip_count() - first_written_;
    task_cols = 1;
    input_count = 2 * strip_count();
    is_in_place = moves_elements = true;
    tile_bytes = std::max(a.slot_bytes(), b.slot_bytes());
    note_bytes = round_up(note_room * Index{sizeof(Note)}, slot_alignment);
    lanes = 3;  // A step's triangular kernel leaves most of a GPU idle.
  }

  Index strip_count() const { return a_.count() + b_.count(); }
  const Strips& strips_of(Index number) const { return number < a_.count() ? a_ : b_; }
  Matrix strip(Index number) const {
    return number < a_.count() ? a_.strip(number) : b_.strip(number - a_.count());
  }
  Index strip_of(Task task) const {
    return is_backwards_ ? strip_count() - 1 - task.row : first_written_ + task.row;
  }

  static TileId old(Index number) { return number; }
  TileId result_of(Index number) const { return strip_count() + number; }
  static Inputs only(TileId tile, Range part) { return {Input{tile, part}, Input{tile, part}}; }

  Strips a_;
  Strips b_;
  StripGroups groups_{a_};
  bool is_backwards_ = false;  ///< The last strip is the first task.

 private:
  Index first_written_;
};

}  // namespace tileblas::lapack
