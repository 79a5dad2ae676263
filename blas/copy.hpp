// COPY, which never goes to a device. numpy.linalg transposes with it, so large ones are shared
// among threads of the host.
#pragma once

#include "blas/decode.hpp"
#include "frontend/copying/copier.hpp"
#include "frontend/loader/loader.hpp"

namespace tileblas::blas {

struct CopyCall : StridedCopy {
  bool is_tiny() const { return !Copier::is_large(*this); }
  bool counts() const { return !is_tiny(); }
  const void* output() const { return to; }

  bool operands_exist() const {
    return size == 0 ||
           (size > 0 && ends_in_mapped_memory(source()) && ends_in_mapped_memory(target()));
  }
  bool has_the_effect_of(const CopyCall& other) const {
    return size == other.size &&
           (size <= 1 || (from_step == other.from_step && to_step == other.to_step));
  }
};

inline void stand_in_for(const char* /*name*/, const CopyCall& call) noexcept {
  if (call.size > 0) call.make({0, call.size});
}

namespace decode {

struct Copy {
  static CopyCall decode(Reader in, auto n, const void* x, auto incx, void* y, auto incy) {
    return {{in.precision(), in.integer(n), x, in.integer(incx), y, in.integer(incy)}};
  }
};

}  // namespace decode
}  // namespace tileblas::blas
