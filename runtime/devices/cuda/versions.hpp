// Which of NVIDIA's libraries suit a machine. A version is 1000 * major + 10 * minor.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace tileblas::cuda {

/// The major versions of cuBLAS that could serve, the best first. `driver` is 0 if there is none,
/// and `capabilities` are the cards', such as 61.
inline std::vector<int> suitable_majors(int toolkit, int driver,
                                        std::span<const int> capabilities) {
  const int built = toolkit / 1000, oldest = std::min(built, 12);
  const int newest = std::max(built, 13);
  std::vector<int> majors;
  for (int major = driver > 0 ? std::clamp(driver / 1000, oldest, newest) : newest; major >= oldest;
       --major)
    majors.push_back(major);

  // CUDA 13 dropped Maxwell, Pascal and Volta, so its toolkit makes no kernels for them either.
  const auto is_old = [](int capability) { return capability < 75; };
  if (built >= 13 || std::ranges::none_of(capabilities, is_old)) return majors;
  const auto too_new =
      std::stable_partition(majors.begin(), majors.end(), [](int major) { return major < 13; });
  if (std::ranges::all_of(capabilities, is_old)) majors.erase(too_new, majors.end());
  return majors;
}

/// cuSOLVER's own major version is 11 in CUDA 11 and 12, and 12 in CUDA 13.
inline int cusolver_major(int cublas_major) { return std::max(cublas_major - 1, 11); }

}  // namespace tileblas::cuda
