#pragma once

#include <optional>

namespace tileblas {

/// How many threads the CPU library that holds `function` would use just now, if it says.
std::optional<int> thread_limit_beside(const void* function) noexcept;

}  // namespace tileblas
