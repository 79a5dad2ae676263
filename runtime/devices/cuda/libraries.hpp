// cuBLAS and cuSOLVER are loaded at run time, so that one build serves CUDA 12 and 13.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "runtime/device.hpp"

#define TILEBLAS_TEXT(name) #name

/// One of their functions, as a constant. It may be called once its library is loaded.
#define TILEBLAS_NVIDIA(function) \
  (::tileblas::cuda::forwarder<TILEBLAS_TEXT(function)>(decltype(&::function){}))

namespace tileblas::cuda {

/// Takes the cuBLAS that the program has loaded, or else that in the first of `folders`, or else
/// the one that the loader finds. Gives its file. Only the first success loads anything.
Result<const char*> load_cublas(std::span<const std::string> folders);

/// Takes the one that belongs with that cuBLAS. It is large, so it is loaded only when it is first
/// needed. Gives why it cannot be, or null.
const char* load_cusolver();

/// For a function that older versions lack. Null if this one does.
void* find_in_cusolver(const char* name);

/// A function that is used somewhere. All of a library's are looked up as it is loaded, since
/// `dlsym` takes the loader's lock.
struct Import {
  explicit Import(const char* symbol) noexcept : name(symbol), next(std::exchange(first, this)) {}

  static inline constinit Import* first = nullptr;

  const char* name;
  Import* next;
  void* address = nullptr;
};

template <std::size_t size>
struct SymbolName {
  constexpr SymbolName(const char (&given)[size]) { std::ranges::copy(given, text); }  // NOLINT
  char text[size]{};                                                                   // NOLINT
};

template <SymbolName name>
inline Import import_of(name.text);

template <SymbolName name, class Return, class... Args>
Return forward_to(Args... args) {
  return reinterpret_cast<Return (*)(Args...)>(import_of<name>.address)(args...);
}

template <SymbolName name, class Return, class... Args>
constexpr auto forwarder(Return (* /*type*/)(Args...)) {
  return &forward_to<name, Return, Args...>;
}

}  // namespace tileblas::cuda
