#pragma once

#include <sys/types.h>

#include <vector>

namespace tileblas {

/// The operating system's numbers for some cores, ascending.
using Cores = std::vector<int>;

/// The cores that a thread may run on. 0 is the calling thread.
Cores affinity_of(pid_t thread);

/// Confines the calling thread to some cores while it lives. With none, it does nothing.
class RunOn {
 public:
  explicit RunOn(const Cores& cores);
  RunOn(const RunOn&) = delete;
  RunOn& operator=(const RunOn&) = delete;
  ~RunOn();

 private:
  Cores previous_;
};

}  // namespace tileblas
