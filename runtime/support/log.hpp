// One-line messages on stderr. Nothing here allocates or throws, so it serves when memory is short.
#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/support/text.hpp"

namespace tileblas::log {

enum class Level : std::uint8_t { off, warn, info, calls };

using Line = FixedText<2048>;

void set_level(Level level);
bool enabled(Level level);
void write_line(std::string_view message);

/// Sends messages to `sink` instead of stderr.
void set_sink(void (*sink)(std::string_view message));

void warn(const auto&... parts) {
  if (enabled(Level::warn)) write_line(Line(parts...).view());
}

void info(const auto&... parts) {
  if (enabled(Level::info)) write_line(Line(parts...).view());
}

/// True the first time that it is given a text, so that a lasting problem does not flood stderr.
bool is_new_cause(std::string_view cause);
void forget_causes();

/// Ends the process, for when the only alternative is to return a wrong result.
[[noreturn]] void die_with(std::string_view message);
[[noreturn]] void die(const auto&... parts) { die_with(Line(parts...).view()); }

/// With `strict`, a setback ends the process.
void set_strict(bool strict);
bool is_strict();

/// Warns that a device cannot be used as wanted, and says what happens instead. It warns once for
/// each problem; those that differ only in their numeric parts count as one.
void setback(const char* remedy, const auto&... problem) {
  if (is_strict()) die(problem..., "; stopping, as TILEBLAS_STRICT=1 asks");
  Line cause;
  const auto add_words = [&]<class Part>(const Part& part) {
    if constexpr (!std::is_arithmetic_v<Part>) cause += part;
  };
  (add_words(problem), ...);
  if (is_new_cause(cause.view())) warn(problem..., "; ", remedy);
}

inline constexpr const char* on_the_cpu = "computing on the CPU";

/// Says that a call is beyond a known limit, with a warning the first time for each `kind`. That is
/// no fault, so `strict` lets it pass.
void limit(std::string_view kind, const auto&... parts) {
  is_new_cause(kind) ? warn(parts...) : info(parts...);
}

}  // namespace tileblas::log
