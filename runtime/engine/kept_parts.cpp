#include "runtime/engine/kept_parts.hpp"

#include "runtime/tile_layout.hpp"

namespace tileblas {

Matrix KeptParts::Part::on_device() const { return device_layout(on_host(), memory.get()); }

const KeptParts::Part& KeptParts::add(ConstMatrix original, Range columns, Buffer memory) {
  return parts_.emplace_back(Part{original, no_version, columns, std::move(memory)});
}

void KeptParts::seal(Version version, Index placed_columns) {
  for (Part& part : parts_) {
    if (part.version == no_version) part.version = version, part.placed_columns = placed_columns;
  }
}

std::vector<const KeptParts::Part*> KeptParts::use(Version version) {
  parts_.sort(
      [=](const Part& x, const Part& y) { return x.version != version && y.version == version; });
  std::vector<const Part*> found;
  for (const Part& part : parts_) {
    if (part.version == version) found.push_back(&part);
  }
  return found;
}

std::optional<ConstMatrix> KeptParts::find(Version version, ConstMatrix block) const {
  for (const Part& part : parts_) {
    const ConstMatrix host = part.on_host();
    if (part.version != version || block.precision != host.precision || block.ld != host.ld)
      continue;
    const auto offset = static_cast<Index>(reinterpret_cast<std::uintptr_t>(block.data) -
                                           reinterpret_cast<std::uintptr_t>(host.data));
    const Index size = element_bytes(host.precision);
    const Block place{offset / size % host.ld, offset / size / host.ld, block.rows, block.cols};
    if (offset >= 0 && offset % size == 0 && place.row + place.rows <= host.rows &&
        place.col + place.cols <= host.cols)
      return part.on_device().block(place);
  }
  return std::nullopt;
}

void KeptParts::drop(Version version) {
  parts_.remove_if([=](const Part& part) { return part.version == version; });
}

void KeptParts::clear_for(ConstMatrix original) {
  parts_.remove_if(
      [=](const Part& part) { return part.version == no_version || part.original == original; });
}

void KeptParts::shrink_to(Index most_bytes) {
  while (!parts_.empty() && bytes() > most_bytes) parts_.pop_front();
}

Index KeptParts::bytes() const {
  Index sum = 0;
  for (const Part& part : parts_) sum += device_bytes(part.on_host());
  return sum;
}

}  // namespace tileblas
