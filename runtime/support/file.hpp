#pragma once

#include <cstdio>
#include <memory>

namespace tileblas {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

}  // namespace tileblas
