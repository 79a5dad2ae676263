#pragma once

#include <cstdio>
#include <memory>
#include <string_view>

namespace tileblas {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

/// Owns a file descriptor, which may be -1. Unlike a `File`, it needs no allocation.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// Writes at the file's position, or returns false with `errno` set. A closed pipe or `ulimit -f`
/// raises no signal, which would end a program that did nothing wrong.
bool write_all(int descriptor, std::string_view text);

}  // namespace tileblas
