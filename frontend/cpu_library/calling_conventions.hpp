#pragma once

#include <cstddef>
#include <type_traits>

#include "runtime/kernel.hpp"

namespace tileblas {

inline void call_with(void* function, auto... arguments) {
  reinterpret_cast<void (*)(decltype(arguments)...)>(function)(arguments...);
}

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
  constexpr std::size_t length = 1;  // No routine has more than four flags.
  call_with(function, address(value(arguments))..., length, length, length, length);
}

/// Calls the CBLAS routine that has the same arguments, on column-major matrices.
inline void call_cblas(void* function, auto... arguments) {
  const auto convert = []<class T>(T argument) {
    if constexpr (std::is_same_v<T, Op>) {
      return argument == Op::none ? 111 : argument == Op::transpose ? 112 : 113;
    } else if constexpr (std::is_same_v<T, Uplo>) {
      return argument == Uplo::upper ? 121 : 122;
    } else if constexpr (std::is_same_v<T, Diag>) {
      return argument == Diag::non_unit ? 131 : 132;
    } else if constexpr (std::is_same_v<T, Side>) {
      return argument == Side::left ? 141 : 142;
    } else if constexpr (std::is_floating_point_v<std::remove_pointer_t<T>>) {
      return *argument;  // Only complex scalars go by address.
    } else {
      return argument;
    }
  };
  constexpr int column_major = 102;
  call_with(function, column_major, convert(arguments)...);
}

}  // namespace tileblas
