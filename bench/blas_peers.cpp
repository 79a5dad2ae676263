#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "bench/peer.hpp"
#include "frontend/cpu_library/spelling.hpp"
#include "frontend/settings/settings.hpp"
#include "tileblas/tileblas.h"

namespace tileblas::bench {
namespace {

constexpr const char* system_openblas = "libopenblas.so.0";

/// The user's choice, which under the wheel is numpy's library.
std::string cpu_library() {
  const std::string chosen = parse_settings(environment_entries()).settings.cpu_blas;
  return chosen.empty() ? system_openblas : chosen;
}

/// What a library puts around a routine's name, as in `scipy_dgemm_64_`.
struct Affixes {
  const char* prefix;
  const char* suffix;
  IntWidth width;

  void* find(void* library, const std::string& routine) const {
    return library != nullptr ? dlsym(library, concat(prefix, routine, suffix).c_str()) : nullptr;
  }
};

/// Like any program, the sweep loads its CPU library and uses that library's names.
const Affixes& affixes() {
#define TILEBLAS_AFFIXES(prefix, suffix, width, ...) Affixes{#prefix, #suffix, IntWidth::width},
  static constexpr std::array all{TILEBLAS_FORTRAN_SPELLINGS(TILEBLAS_AFFIXES, )};
  static void* const library = dlopen(cpu_library().c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto* const found =
      std::ranges::find_if(all, [](const Affixes& one) { return one.find(library, "dgemm"); });
  return found != all.end() ? *found : all.front();
}

/// Both libraries export the same names, so each is asked by its own handle.
void* find_routine(PeerKind kind, const Case& problem) {
  std::string file = kind == PeerKind::openblas ? cpu_library() : "libtileblas.so.0";
  if (kind == PeerKind::openblas && file.find("openblas") == std::string::npos)
    file = system_openblas;
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr && kind != PeerKind::openblas) throw std::runtime_error(dlerror());
  return affixes().find(library, problem.routine_name());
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

  /// The first call starts the GPUs, which `auto` would do only after many small ones. A
  /// large one is left to `auto`, since on a slow host `always` would warm up other tiles.
  const char* offload_rule() const {
    if (!is_routed()) return name_of(kind_).data();
    const ParsedSettings given = parse_settings(environment_entries());
    if (given.settings.offload.mode != OffloadRule::automatic)
      return std::getenv("TILEBLAS_OFFLOAD");
    constexpr double flops_of_a_large_call = 5e12;
    return is_first_ && workload_.problem().flops() < flops_of_a_large_call ? "always" : "auto";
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

bool has_wide_integers() { return affixes().width == IntWidth::bits64; }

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
