#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include "runtime/blas_arguments.hpp"

namespace tileblas {

/// Calls a Fortran BLAS routine of either integer width: one with 32-bit integers reads the low
/// half of ours. TRMM and TRSM work in place, on b.
inline void call_fortran(void* function, const Launch& launch) {
  const auto value = [](auto argument) {
    if constexpr (std::is_enum_v<decltype(argument)>) {
      return letter(argument);
    } else {
      return argument;
    }
  };
  const auto address = []<class T>(const T& argument) -> const void* {
    if constexpr (std::is_pointer_v<T>) {
      return argument;
    } else {
      return &argument;
    }
  };
  const auto invoke = [function](auto... arguments) {
    reinterpret_cast<void (*)(decltype(arguments)...)>(function)(arguments...);
  };
  with_blas_arguments(launch, [&](auto /*routine*/, auto... arguments) {
    constexpr std::size_t length = 1;  // No routine has more than four flags.
    invoke(address(value(arguments))..., length, length, length, length);
  });
}

}  // namespace tileblas
