// What could write the process's memory without the kernel's noticing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frontend/loader/loaded_object.hpp"
#include "runtime/matrix.hpp"

namespace tileblas {

/// A device writes unseen to pages that were pinned before a watch began. So this names any
/// descriptor or mapping of a kind that is not known to pin nothing, apart from CUDA's.
std::optional<std::string> find_possible_pins();

/// Making a CUDA context opens a dozen more, over at least 100 ms.
Index count_cuda_descriptors();

/// CUDA cannot list a process's contexts, but its driver runs a thread for each.
Index count_cuda_contexts();

/// The mappings that hold those pages. Nothing unless all are readable, private and anonymous:
/// others may write any other kind.
std::optional<std::vector<AddressRange>> private_mappings_of(AddressRange pages);

}  // namespace tileblas
