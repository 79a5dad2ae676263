#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>

#include "bench/peer.hpp"
#include "frontend/settings/settings.hpp"
#include "tileblas/tileblas.h"

namespace tileblas::bench {
namespace {

/// Both libraries export the same names, so each is asked by its own handle.
void* find_routine(PeerKind kind, const Case& problem) {
  const char* file = kind == PeerKind::openblas ? "libopenblas.so.0" : "libtileblas.so.0";
  void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr && kind == PeerKind::openblas) return nullptr;
  if (library == nullptr) throw std::runtime_error(dlerror());
  return dlsym(library, (problem.routine_name() + '_').c_str());
}

class BlasPeer final : public Peer {
 public:
  BlasPeer(PeerKind kind, Trial& workload)
      : kind_(kind), workload_(workload), routine_(find_routine(kind, workload.problem())) {
    tileblas_set("MATH", kind == PeerKind::native ? "native" : std::getenv("TILEBLAS_MATH"));
    tileblas_set("KEEP", kind == PeerKind::kept ? "always" : "off");
  }

  double run() override {
    if (kind_ != PeerKind::openblas) tileblas_set("OFFLOAD", offload_rule());
    is_first_ = false;
    return seconds_for([this] { workload_.call_through(routine_); });
  }

  std::string remark() const override {
    const std::string route = tileblas_last_route();
    return is_routed() && route != "offloaded" ? "on the CPU: " + route : "";
  }

 private:
  bool is_routed() const {
    return kind_ == PeerKind::tileblas || kind_ == PeerKind::native || kind_ == PeerKind::kept;
  }

  /// The uncounted first call starts the GPUs, which `auto` would do only after many small ones.
  const char* offload_rule() const {
    if (!is_routed()) return name_of(kind_).data();
    const ParsedSettings given = parse_settings(environment_entries());
    if (given.settings.offload.mode != OffloadRule::automatic)
      return std::getenv("TILEBLAS_OFFLOAD");
    return is_first_ ? "always" : "auto";
  }

  bool is_first_ = true;
  PeerKind kind_;
  Trial& workload_;
  void* routine_;
};

}  // namespace

std::unique_ptr<Peer> make_blas_peer(PeerKind kind, Trial& workload) {
  return std::make_unique<BlasPeer>(kind, workload);
}

bool has_routine(PeerKind kind, const Case& problem) {
  if (needs_gpu(kind) && problem.is_lapack()) {
    using namespace lapack;
    return kind == PeerKind::resident &&
           !is_among(problem.lapack_routine, trtrs, getri, trtri, lauum);
  }
  if (needs_gpu(kind)) return problem.routine != &blas::gemmt;
  return find_routine(kind, problem) != nullptr;
}

}  // namespace tileblas::bench
