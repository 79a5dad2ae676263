#include "frontend/machine/programs_cublas.hpp"

#include <algorithm>

#include "frontend/loader/loader.hpp"
#include "runtime/support/path.hpp"

namespace tileblas {

std::vector<std::string> programs_cublas() {
  std::vector<std::filesystem::path> environments;
  LoadedObjects().for_each([&](const LoadedObject& object) {
    for (const std::string_view name : {"/site-packages/", "/dist-packages/"}) {
      const std::size_t place = object.file().rfind(name);
      if (place == std::string_view::npos) continue;
      const std::filesystem::path packages = object.file().substr(0, place + name.size());
      if (std::ranges::count(environments, packages) == 0) environments.push_back(packages);
    }
  });

  std::vector<std::string> folders;
  for (const std::filesystem::path& packages : environments) {
    // The wheels for CUDA 13, those for earlier versions, and the environment's own lib folder.
    for (const char* folder : {"nvidia/cu13/lib", "nvidia/cublas/lib", "../.."}) {
      folders.push_back(join(packages, folder));
    }
  }
  return folders;
}

}  // namespace tileblas
