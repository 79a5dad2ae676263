#pragma once

#include <list>
#include <optional>

#include "runtime/device.hpp"
#include "runtime/problem.hpp"

namespace tileblas {

/// The columns of host matrices that one device holds from call to call. They are only ever clean
/// copies, so any may be dropped, and the least recently used go first.
class KeptParts {
 public:
  struct Part {
    ConstMatrix original;  ///< All of it.
    Version version = no_version;
    Range columns;
    Buffer memory;
    Index placed_columns = 0;  ///< On all the devices, when it was uploaded.

    ConstMatrix on_host() const {
      return original.block(0, columns.first, original.rows, columns.size());
    }
    Matrix on_device() const;
  };

  /// It has no version until `seal`, so that nothing finds it while it is being filled.
  const Part& add(ConstMatrix original, Range columns, Buffer memory);
  void seal(Version version, Index placed_columns);

  /// Counts them as used.
  std::vector<const Part*> use(Version version);
  /// The copy of a block of that version's matrix, if one part has all of it.
  std::optional<ConstMatrix> find(Version version, ConstMatrix block) const;

  /// Drops those with no version, and any of that matrix.
  void clear_for(ConstMatrix original);
  void drop(Version version);
  void shrink_to(Index most_bytes);
  Index bytes() const;

 private:
  std::list<Part> parts_;  ///< The least recently used come first.
};

}  // namespace tileblas
