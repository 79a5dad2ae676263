#pragma once

#include <array>
#include <span>

namespace tileblas {

/// A list that never allocates, so that a call can be finished without memory.
template <class T, std::size_t capacity>
class ShortList {
 public:
  void add(const T& item) { items_.at(size_++) = item; }
  std::span<const T> all() const { return {items_.data(), size_}; }
  std::span<T> all() { return {items_.data(), size_}; }

 private:
  std::array<T, capacity> items_;
  std::size_t size_ = 0;
};

}  // namespace tileblas
