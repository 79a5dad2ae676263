// Takes the place of cuda_peers.cpp in a build with no CUDA toolkit.
#include <stdexcept>

#include "bench/peer.hpp"

namespace tileblas::bench {

Pins pin_operands(const Call& /*call*/) {
  throw std::runtime_error("built without the CUDA toolkit");
}

std::optional<std::string> find_gpu() { return std::nullopt; }

std::unique_ptr<Peer> make_cuda_peer(PeerKind /*kind*/, Workload& /*workload*/) {
  throw std::runtime_error("built without the CUDA toolkit");
}

std::unique_ptr<Peer> make_cusolver_peer(Trial& /*workload*/) {
  throw std::runtime_error("built without the CUDA toolkit");
}

}  // namespace tileblas::bench
