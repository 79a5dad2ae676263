#pragma once

#include <cstddef>
#include <type_traits>

#include "runtime/kernel.hpp"

namespace tileblas {

/// Calls a Fortran BLAS routine of either integer width: one with 32-bit integers reads the low
/// half of ours. Flags are given as enums, and sizes by value.
inline void call_fortran(void* function, auto... arguments) {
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
  const auto invoke = [function](auto... words) {
    reinterpret_cast<void (*)(decltype(words)...)>(function)(words...);
  };
  constexpr std::size_t length = 1;  // No routine has more than four flags.
  invoke(address(value(arguments))..., length, length, length, length);
}

}  // namespace tileblas
