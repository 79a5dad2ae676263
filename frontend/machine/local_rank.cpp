#include "frontend/machine/local_rank.hpp"

#include <algorithm>
#include <array>

#include "runtime/matrix.hpp"
#include "runtime/support/text.hpp"

namespace tileblas {
namespace {

/// Entry `node` of a Slurm list such as "4(x2),3", which stands for 4, 4, 3.
std::optional<int> tasks_on_node(std::string_view list, int node) {
  for (const std::string_view entry : split(list, ',')) {
    const std::size_t repeat = entry.find("(x");
    const auto nodes = repeat == std::string_view::npos
                           ? 1
                           : whole_number(entry.substr(repeat + 2, entry.size() - repeat - 3), 1);
    if (!nodes) break;
    if (node < *nodes) return whole_number(entry.substr(0, repeat), 1);
    node -= *nodes;
  }
  return std::nullopt;
}

LocalRank slurm_rank(const Lookup& lookup) {
  const auto rank = whole_number(lookup("SLURM_LOCALID"), 0);
  if (!rank) return {};
  const int node = whole_number(lookup("SLURM_NODEID"), 0).value_or(0);
  if (const auto count = tasks_on_node(lookup("SLURM_STEP_TASKS_PER_NODE"), node)) {
    return {*rank, *count};
  }
  // Only srun sets that. A batch script also has local id 0, but has the whole node to itself.
  if (*rank == 0) return {};
  return {*rank, tasks_on_node(lookup("SLURM_TASKS_PER_NODE"), node).value_or(0)};
}

}  // namespace

LocalRank find_local_rank(const Lookup& lookup) {
  // An MPI launcher inside a Slurm job knows better than Slurm does.
  constexpr std::array<std::array<std::string_view, 2>, 4> launchers{{
      {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
      {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
      {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
      {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
  }};
  for (const auto& [rank_name, count_name] : launchers) {
    if (const auto rank = whole_number(lookup(rank_name), 0)) {
      return {*rank, whole_number(lookup(count_name), 1).value_or(0)};
    }
  }
  return slurm_rank(lookup);
}

GpuShare share_of_gpus(LocalRank local, int gpus) {
  if (gpus == 0) return {};
  // With no count, deal the GPUs round, and reckon with the ranks up to this one.
  if (local.count <= local.rank) return {{local.rank % gpus}, local.rank / gpus + 1};

  const Index ranks = local.count;
  const auto first_gpu_of = [&](Index rank) { return static_cast<int>(rank * gpus / ranks); };
  const auto first_rank_on = [&](Index gpu) {
    return static_cast<int>(ceil_div(gpu * ranks, gpus));
  };
  const int first = first_gpu_of(local.rank);
  GpuShare share{{first}, std::max(1, first_rank_on(first + 1) - first_rank_on(first))};
  for (int gpu = first + 1; gpu < first_gpu_of(local.rank + 1); ++gpu)
    share.ordinals.push_back(gpu);
  return share;
}

}  // namespace tileblas
