#include "frontend/cpu_library/cpu_kernel.hpp"
#include "lapack/call.hpp"
#include "runtime/support/log.hpp"

namespace tileblas::lapack {

void stand_in_for(const char* name, const Call& call) noexcept {
  if (call.bad_argument != 0) {
    log::write_line(
        log::Line("on entry to ", name, ", argument ", call.bad_argument, " had an illegal value")
            .view());
    if (call.info.data != nullptr) call.info.set(0, -call.bad_argument);
    return;
  }
  call.report(0);
  if (call.is_query) return;
  if (call.found.data != nullptr) call.found.set(0, 0);
  const auto returns_early = call.driver().returns_early;
  if (returns_early != nullptr ? returns_early(call) : !call.has_work) return;
  if (call.needs_a_library || !call.balancing.is_full)
    log::die("cannot compute that job of ", name, ": no CPU library has it");
  if (!call.is_in_range())
    log::die("cannot compute ", name, ": a pivot, a size or a bound is out of range");
  run_on_this_thread(name, call.describe());
}

}  // namespace tileblas::lapack
