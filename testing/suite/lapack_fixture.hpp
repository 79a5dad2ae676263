// Calls LAPACK's routines as Fortran does, in any precision and by any of their exported names.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>

#include "testing/suite/by_name.hpp"

namespace tileblas::test {

/// A flag, a size, a scalar, an array, or a matrix with its leading dimension.
struct FortranArgument {
  FortranArgument(int value) : integer(value) {}
  FortranArgument(std::vector<int>& array) : integers(&array) {}
  FortranArgument(void* data, std::optional<int> ld) : address(data), integer(ld) {}
  template <class T>
  FortranArgument(Dense<T>& x) : FortranArgument(x.view().data, x.view().ld) {}
  template <class T>
  FortranArgument(std::vector<T>& array) : address(array.data()) {}
  template <class T>
  requires std::is_same_v<T, char> || std::is_floating_point_v<T> FortranArgument(const T& scalar)
      : address(const_cast<T*>(&scalar)) {}

  void* address = nullptr;
  std::optional<int> integer;
  std::vector<int>* integers = nullptr;
};

class LapackFixture : public ::testing::Test {
 public:
  // Each change of the cap opens a GPU again, which takes half a second.
  static void TearDownTestSuite() { tileblas_set("MEMORY", std::getenv("TILEBLAS_MEMORY")); }

 protected:
  ~LapackFixture() override { tileblas_set("OFFLOAD", "always"); }

  /// `routine` begins with its precision. Returns `info`.
  int call_fortran(const std::string& routine, const std::vector<FortranArgument>& arguments) {
    const std::string name =
        std::string(spelling_.prefix) + routine + std::string(spelling_.suffix);
    void* const function = dlsym(RTLD_DEFAULT, name.c_str());
    if (function == nullptr) throw std::runtime_error(dlerror());

    const bool is_wide = spelling_.is_wide();
    std::vector<void*> list;
    std::vector<std::vector<std::int64_t>> words;
    const auto integer = [&](std::int64_t x) {
      list.push_back(words.emplace_back(1, is_wide ? x : (x & 0xffffffff) | (0x5aLL << 32)).data());
    };
    std::vector<std::pair<const std::int64_t*, std::vector<int>*>> widened;
    for (const auto& [address, value, integers] : arguments) {
      if (address != nullptr) list.push_back(address);
      if (value) integer(*value);
      if (integers == nullptr) continue;
      if (is_wide) {
        list.push_back(words.emplace_back(integers->begin(), integers->end()).data());
        widened.emplace_back(words.back().data(), integers);
      } else {
        list.push_back(integers->data());
      }
    }
    integer(-99);
    list.resize(most_words, reinterpret_cast<void*>(1));  // The hidden string lengths.
    invoke(function, list, std::make_index_sequence<most_words>());

    if (!route_.empty()) expect_route(route_);
    for (const auto& [wide, integers] : widened)
      std::copy_n(wide, integers->size(), integers->begin());
    const std::int64_t info = words.back()[0];
    EXPECT_TRUE(is_wide ? info == static_cast<int>(info) : info >> 32 == 0x5a)
        << "info was written in the wrong width";
    return static_cast<int>(info);
  }

  Random random_{2028};
  Spelling spelling_ = fortran;
  std::string_view route_ = "offloaded";  ///< Empty if any will do.

 private:
  static constexpr std::size_t most_words = 27;

  template <std::size_t... i>
  static void invoke(void* function, const std::vector<void*>& list, std::index_sequence<i...>) {
    [function](auto... words) {
      reinterpret_cast<void (*)(decltype(words)...)>(function)(words...);
    }(list[i]...);
  }
};

}  // namespace tileblas::test
