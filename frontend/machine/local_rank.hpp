#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace tileblas {

/// A process's place among those that its launcher started on this node.
struct LocalRank {
  int rank = 0;
  int count = 1;  ///< 0 if the launcher does not say.

  friend bool operator==(const LocalRank&, const LocalRank&) = default;
};

/// Gives the value of an environment variable, empty if it is unset.
using Lookup = std::function<std::string_view(std::string_view name)>;

/// Priority 0 of 1 unless an MPI launcher or Slurm says otherwise.
LocalRank find_local_rank(const Lookup& lookup);

struct GpuShare {
  std::vector<int> ordinals;
  int sharers = 1;  ///< The ranks that use each of those GPUs, this one included.
};

/// Neighbouring ranks get neighbouring GPUs, as launchers give them neighbouring cores.
GpuShare share_of_gpus(LocalRank local, int gpus);

}  // namespace tileblas
