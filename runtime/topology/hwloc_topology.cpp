#include <hwloc.h>

#include <memory>

#include "runtime/topology/module.hpp"

namespace tileblas {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

Topology load_topology() {
  hwloc_topology_t raw = nullptr;
  Topology topology(hwloc_topology_init(&raw) == 0 ? raw : nullptr, hwloc_topology_destroy);
  if (!topology) return topology;
  // These would start GPU runtimes, open displays, or move this thread from core to core.
  for (const char* component : {"cuda", "nvml", "opencl", "rsmi", "levelzero", "gl", "x86"}) {
    hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
  }
  hwloc_topology_set_type_filter(raw, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
  if (hwloc_topology_load(raw) != 0) topology.reset();
  return topology;
}

Cores cores_near_device(hwloc_topology_t topology, const std::string& pci_address) {
  hwloc_obj* device = hwloc_get_pcidev_by_busidstring(topology, pci_address.c_str());
  if (device == nullptr) return {};
  const hwloc_const_cpuset_t near = hwloc_get_non_io_ancestor_obj(topology, device)->cpuset;
  Cores cores;
  for (int core = hwloc_bitmap_first(near); core != -1; core = hwloc_bitmap_next(near, core)) {
    cores.push_back(core);
  }
  return cores;
}

std::vector<Cores> cores_near(const std::vector<std::string>& pci_addresses) noexcept try {
  std::vector<Cores> near(pci_addresses.size());
  const Topology topology = load_topology();
  for (std::size_t i = 0; topology && i < near.size(); ++i) {
    near[i] = cores_near_device(topology.get(), pci_addresses[i]);
  }
  return near;
} catch (const std::bad_alloc&) {
  return {};
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const TopologyModule tileblas_module{{}, cores_near};

}  // namespace tileblas
