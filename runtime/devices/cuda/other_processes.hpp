#pragma once

#include <string>

namespace tileblas {

/// Whether a card on which this process has a context has another process's too. It is assumed to,
/// if the driver's management library, NVML, does not say.
bool has_other_processes(const std::string& pci_address);

}  // namespace tileblas
