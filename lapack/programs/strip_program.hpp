#pragma once

#include "lapack/programs/kernels.hpp"
#include "lapack/programs/programs.hpp"

namespace tileblas::lapack {

/// What LAPACK's programs have in common: one chain, with a task for each strip that is written.
///
/// Strips are numbered through A and then B. Each is two inputs: its old values, and its result.
class StripProgram : public TileProgram {
 public:
  Index task_rows() const final { return strip_count() - first_written_; }
  Index task_cols() const final { return 1; }
  bool is_in_place() const final { return true; }
  /// A step's triangular kernel leaves most of a GPU idle.
  int lanes() const final { return 3; }

  Index input_count() const final { return 2 * strip_count(); }
  ConstMatrix input(TileId tile) const final { return strip(tile % strip_count()); }
  Block block_of(Input part) const final {
    return strips_of(part.tile % strip_count()).block_of(input(part.tile), part.part);
  }

  std::optional<TileId> result(Task task) const final {
    return strip_of(task) < a_.count() ? std::optional(result_of(strip_of(task))) : std::nullopt;
  }
  std::optional<Task> producer(TileId tile) const final {
    const Index number = tile - strip_count();
    if (number < first_written_ || number >= a_.count()) return std::nullopt;
    return Task{is_backwards_ ? strip_count() - 1 - number : number - first_written_};
  }
  /// Also true of the results that do not exist or that nobody reads, so that they get no slots.
  bool is_private(TileId tile) const override {
    return tile < strip_count() ? tile >= first_written_ : !producer(tile);
  }

  Index notes_offset() const final { return strip_bytes_; }
  Index slot_bytes() const final {
    return notes_offset() + round_up(note_room_ * Index{sizeof(Note)}, slot_alignment);
  }

 protected:
  /// `note_room` is the most notes that a slot must hold.
  StripProgram(Strips a, Strips b, bool writes_a, Index note_room = 0)
      : a_(a),
        b_(b),
        first_written_(writes_a ? 0 : a.count()),
        strip_bytes_(std::max(a.slot_bytes(), b.slot_bytes())),
        note_room_(note_room) {}

  /// For strips that a later pass will use.
  void make_room_for(const Strips& strips) {
    strip_bytes_ = std::max(strip_bytes_, strips.slot_bytes());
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
  bool is_backwards_ = false;  ///< The last strip is the first task.

 private:
  Index first_written_;
  Index strip_bytes_;
  Index note_room_;
};

}  // namespace tileblas::lapack
