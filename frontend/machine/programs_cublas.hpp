#pragma once

#include <string>
#include <vector>

namespace tileblas {

/// The folders from which the program may yet load cuBLAS: those of NVIDIA's wheels and of conda,
/// in the Python environments that it has loaded anything from.
///
/// The loader keeps one library for each name. If we loaded the toolkit's copy first, PyTorch or
/// JAX would later get that one in place of their own.
std::vector<std::string> programs_cublas();

}  // namespace tileblas
