// The little JSON that we write. The library may depend on nothing but the C runtime.
#pragma once

#include <string>
#include <string_view>

#include "runtime/support/text.hpp"

namespace tileblas::json {

/// Appends `text` in quotes to a `std::string` or a `FixedText`.
void append_string(auto& json, std::string_view text) {
  json += '"';
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ') {
      append(json, "\\u00", c / 16, "0123456789abcdef"[c % 16]);
    } else {
      append(json, c == '"' || c == '\\' ? "\\" : "", c);
    }
  }
  json += '"';
}

inline std::string string(std::string_view text) {
  std::string quoted;
  append_string(quoted, text);
  return quoted;
}

/// Values are numbers, or text that is JSON already.
template <char Open, char Close>
class Container {
 public:
  explicit Container(std::string_view separator = ", ") : separator_(separator) {}

  template <class Value>
  Container& add(const Value& value) {
    items_ += concat(items_.empty() ? "" : separator_, value);
    return *this;
  }

  template <class Value>
  Container& add(std::string_view key, const Value& value) {
    return add(concat(string(key), ": ", value));
  }

  std::string text() const { return concat(Open, items_, Close); }

 private:
  std::string_view separator_;
  std::string items_;
};

using Object = Container<'{', '}'>;
using Array = Container<'[', ']'>;

}  // namespace tileblas::json
