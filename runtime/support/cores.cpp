#include "runtime/support/cores.hpp"

#include <sched.h>

namespace tileblas {
namespace {

void set_affinity(const Cores& cores) {
  if (cores.empty()) return;
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int core : cores) CPU_SET(core, &mask);
  sched_setaffinity(0, sizeof mask, &mask);  // A refusal costs only speed.
}

}  // namespace

Cores affinity_of(pid_t thread) {
  Cores cores;
  cpu_set_t mask;
  if (sched_getaffinity(thread, sizeof mask, &mask) != 0) return cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  return cores;
}

RunOn::RunOn(const Cores& cores) : previous_(cores.empty() ? Cores{} : affinity_of(0)) {
  set_affinity(cores);
}

RunOn::~RunOn() { set_affinity(previous_); }

}  // namespace tileblas
