// Finds the CPU BLAS that a caller would have used without us.
#pragma once

#include <atomic>
#include <cstdint>

#include "frontend/cpu_library/loaded_objects.hpp"
#include "frontend/cpu_library/spelling.hpp"

namespace tileblas {

/// What one BLAS symbol means to the code in one library.
struct Binding {
  AddressRange callers;
  void* function = nullptr;  ///< Null if no CPU BLAS has the symbol.
  IntWidth width = IntWidth::unknown;
  const Binding* next = nullptr;
};

/// A BLAS symbol. One process may hold several BLAS libraries, even of different integer widths, so
/// it is bound once for each library that calls it. Bindings last as long as the process.
class CpuSymbol {
 public:
  explicit constexpr CpuSymbol(Spelling spelling) : spelling_(spelling) {}

  const Spelling& spelling() const { return spelling_; }

  /// `caller` is an address in the calling code.
  const Binding& bind(const void* caller) noexcept {
    for (const Binding* known = bindings_.load(std::memory_order_acquire); known != nullptr;
         known = known->next) {
      if (known->callers.contains(caller)) return *known;
    }
    return resolve(caller);
  }

 private:
  const Binding& resolve(const void* caller) noexcept;

  Spelling spelling_;
  std::atomic<const Binding*> bindings_ = nullptr;
};

/// A routine such as "dgemm" for our own use, in whichever Fortran spelling and width a CPU BLAS
/// has it. Null if there is no CPU BLAS at all.
void* find_fortran_routine(const std::string& plain) noexcept;

inline constexpr const char* no_cpu_blas_cure =
    "install OpenBLAS, or name a BLAS library in TILEBLAS_CPU_BLAS";

}  // namespace tileblas
