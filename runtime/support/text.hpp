// Text without printf or streams, which follow the program's locale.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace tileblas {

template <class Part>
void append_one(auto& text, const Part& part) {
  if constexpr (std::is_arithmetic_v<Part> && !std::is_same_v<Part, char>) {
    std::array<char, 32> digits{};
    text += std::string_view(digits.data(), std::to_chars(digits.begin(), digits.end(), part).ptr);
  } else {
    text += part;
  }
}

/// Adds strings, characters and numbers to a `std::string` or a `FixedText`.
constexpr void append(auto& text, const auto&... parts) { (append_one(text, parts), ...); }

/// Text that needs no allocation. What does not fit is left out.
template <std::size_t capacity>
class FixedText {
 public:
  constexpr explicit FixedText(const auto&... parts) { append(*this, parts...); }

  void operator+=(std::string_view more) {
    size_ += more.copy(characters_.data() + size_, capacity - size_);
    characters_[size_] = '\0';
  }
  void operator+=(char more) { *this += std::string_view(&more, 1); }

  void clear() { characters_[size_ = 0] = '\0'; }
  std::string_view view() const { return {characters_.data(), size_}; }
  const char* c_str() const { return characters_.data(); }

 private:
  std::array<char, capacity + 1> characters_{};
  std::size_t size_ = 0;
};

/// Joins strings, characters and numbers.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  append(text, parts...);
  return text;
}

inline std::string_view trim(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n\v\f";
  const auto first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(spaces) - first + 1);
}

/// In the case of the letter `a`. Not `tolower`, which follows the program's locale.
inline std::string with_case(char a, std::string_view text) {
  std::string changed(text);
  for (char& c : changed) {
    const int place = (c | ('a' - 'A')) - 'a';
    if (place >= 0 && place < 26) c = static_cast<char>(a + place);
  }
  return changed;
}

inline std::string lower_case(std::string_view text) { return with_case('a', text); }

/// The trimmed items of a list. A separator at the end adds none.
inline std::vector<std::string_view> split(std::string_view list, char separator) {
  std::vector<std::string_view> items;
  while (!list.empty()) {
    const std::size_t end = std::min(list.find(separator), list.size());
    items.push_back(trim(list.substr(0, end)));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return items;
}

template <class Int>
std::optional<Int> whole_number(std::string_view text, Int least) {
  Int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value < least) return std::nullopt;
  return value;
}

}  // namespace tileblas
