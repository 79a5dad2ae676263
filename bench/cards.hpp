// Two cards as CUDA describes them, for the simulator and the tests.
#pragma once

#include "runtime/card.hpp"

namespace tileblas::bench {

inline constexpr CardModel h100{90, 132, 1.98e9, 3.35e12, 2};
inline constexpr CardModel rtx_4090{89, 128, 2.52e9, 1.01e12, 64};

}  // namespace tileblas::bench
