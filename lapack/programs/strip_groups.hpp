#pragma once

#include "lapack/programs/strips.hpp"
#include "runtime/emulation/deep_inputs.hpp"

namespace tileblas::lapack {

/// The deep inputs of a program in strips, whose strips are grouped in the order of their tasks. A
/// deep step applies a whole group to one square block of a strip.
class StripGroups {
 public:
  /// Where a group meets the diagonal block of strip `row`.
  struct Place {
    Index group = 0;
    Index row = 0;
    /// Whether it is the part of that strip beside the group, and not the group's beside that
    /// strip.
    bool is_of_the_strip = false;
  };

  /// None.
  explicit StripGroups(Strips strips) : strips_(strips) {}
  StripGroups(Strips strips, TileSizes sizes, bool is_backwards);

  /// The strips in a group. With no deep steps, that is more than there are.
  Index size() const { return size_; }
  /// The groups that a task takes whole, if it needs the results of all before it. It takes the
  /// group just before it strip by strip, so that it need not wait while that is packed.
  Index before(Index task) const { return std::max<Index>(task - 1, 0) / size_; }
  /// The numbers of a group's strips, and the stretch along any strip that their diagonal crosses.
  Range strips_of(Index group) const;
  Range stretch_of(Index group) const;

  /// Adds the inputs of that many groups. Strip l of a group is gathered from input `source` + l.
  void add_inputs(ProgramTraits& program, Index groups, TileId source);
  Input at(Place place) const;
  InputTile input(TileId id) const;
  Gathering gather(const TileProgram& program, TileId id, std::byte* slot) const;

  /// sum += alpha * X(row) * X(j)', for the group's part X(i) beside each diagonal block i.
  Inputs outer_product_inputs(Place place, Index j) const;
  Launch outer_product(Place place, Scalar alpha, const Operands& tiles) const;

 private:
  Place place_of(TileId id) const;

  Strips strips_;
  Index size_ = tiles_per_group({});
  bool is_backwards_ = false;
  TileId first_ = 0;
  TileId source_ = 0;
};

}  // namespace tileblas::lapack
