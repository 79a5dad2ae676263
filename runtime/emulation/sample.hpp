#pragma once

#include "runtime/program.hpp"

namespace tileblas::emulation {

/// Whether the guard refuses many of a few elements of a program's GEMMs, judged on the host.
/// Nearly every step would then be packed and guarded in vain. The same data
/// and tiles always get the same answer. A result is judged by the values that it will replace.
bool sample_is_refused(const TileProgram& program);

}  // namespace tileblas::emulation
