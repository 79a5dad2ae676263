#include "lapack/programs/strip_groups.hpp"

namespace tileblas::lapack {

StripGroups::StripGroups(Strips strips, TileSizes sizes, bool is_backwards)
    : strips_(strips), size_(tiles_per_group(sizes)), is_backwards_(is_backwards) {}

Range StripGroups::strips_of(Index group) const {
  const Index count = strips_.count();
  const Range tasks{group * size_, std::min((group + 1) * size_, count)};
  return is_backwards_ ? Range{count - tasks.end, count - tasks.first} : tasks;
}

Range StripGroups::stretch_of(Index group) const {
  const auto [first, end] = strips_of(group);
  return {strips_.diagonal(first).first, strips_.diagonal(end - 1).end};
}

void StripGroups::add_inputs(ProgramTraits& program, Index groups, TileId source) {
  const Index width = strips_.diagonal(0).size();
  first_ = program.input_count;
  source_ = source;
  program.is_mixed = true;
  add_deep_inputs(program, 2 * groups * strips_.count(), width, size_ * width,
                  strips_.whole().precision);
}

Input StripGroups::at(Place place) const {
  return {first_ + 2 * (place.group * strips_.count() + place.row) +
          (place.is_of_the_strip ? 1 : 0)};
}

StripGroups::Place StripGroups::place_of(TileId id) const {
  const Index number = (id - first_) / 2;
  return {number / strips_.count(), number % strips_.count(), (id - first_) % 2 == 1};
}

InputTile StripGroups::input(TileId id) const {
  const Place place = place_of(id);
  const Op lines = strips_.are_rows() != place.is_of_the_strip ? Op::transpose : Op::none;
  return {.matrix = lines_of(strips_.whole(), lines, strips_.diagonal(place.row),
                             stretch_of(place.group)),
          .lines = lines};
}

// A strip's old values have its own number.
Gathering StripGroups::gather(const TileProgram& program, TileId id, std::byte* slot) const {
  const Place place = place_of(id);
  const Range members = strips_of(place.group);
  return gather_in_line(
      program, id, slot, place.is_of_the_strip ? 1 : members.size(), [&](Index k) {
        return place.is_of_the_strip
                   ? Input{place.row, stretch_of(place.group)}
                   : Input{source_ + members.first + k, strips_.diagonal(place.row)};
      });
}

Inputs StripGroups::outer_product_inputs(Place place, Index j) const {
  const Input own = at({place.group, j});
  return strips_.are_rows() ? Inputs{own, at(place)} : Inputs{at(place), own};
}

Launch StripGroups::outer_product(Place place, Scalar alpha, const Operands& tiles) const {
  const Matrix sum = strips_.part(tiles.accumulator, strips_.diagonal(place.row));
  Kernel kernel{.alpha = alpha, .beta = 1};
  (strips_.are_rows() ? kernel.op_a : kernel.op_b) =
      is_complex(sum.precision) ? Op::adjoint : Op::transpose;
  return {kernel, tiles.inputs[0], tiles.inputs[1], sum};
}

}  // namespace tileblas::lapack
