// The implementations that the sweep times side by side.
#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bench/decomposition_workload.hpp"
#include "bench/solver_workload.hpp"

namespace tileblas::bench {

/// `always` and `never` are tileblas under that TILEBLAS_OFFLOAD, and `native` under that
/// TILEBLAS_MATH. Only `kept` may keep an operand on the devices, from the uncounted first call.
enum class PeerKind : std::uint8_t {
  tileblas,
  always,
  never,
  native,
  kept,
  openblas,
  xt,
  xt_tuned,
  resident
};
inline constexpr std::array<std::string_view, 9> peer_names{
    "tileblas", "always", "never", "native", "kept", "openblas", "xt", "xt-tuned", "resident"};

constexpr std::string_view name_of(PeerKind kind) { return peer_names[static_cast<int>(kind)]; }
constexpr bool needs_gpu(PeerKind kind) { return kind >= PeerKind::xt; }

/// One implementation, set up for one workload. Failures are exceptions.
class Peer {
 public:
  virtual ~Peer() = default;

  /// Computes the workload's C, and returns the seconds that count.
  virtual double run() = 0;
  /// The mean seconds of calls made back to back, for a peer whose single calls flatter it.
  virtual std::optional<double> run_sustained() { return std::nullopt; }
  /// What a reader should know about the run: a route, a block size.
  virtual std::string remark() const { return {}; }
};

template <class Body>
double seconds_for(Body body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Of the CPU library, whose names the peers on the host use.
bool has_wide_integers();
bool has_routine(PeerKind kind, const Case& problem);

std::unique_ptr<Peer> make_blas_peer(PeerKind kind, Trial& workload);
std::unique_ptr<Peer> make_cuda_peer(PeerKind kind, Workload& workload);
std::unique_ptr<Peer> make_cusolver_peer(Trial& workload);

/// Keeps a call's operands registered with CUDA while it lives.
using Pins = std::vector<std::shared_ptr<void>>;
Pins pin_operands(const Call& call);

/// The name of the GPU that the CUDA peers would use.
std::optional<std::string> find_gpu();

}  // namespace tileblas::bench
