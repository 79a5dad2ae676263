#include "runtime/support/log.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "runtime/support/file.hpp"

namespace tileblas::log {
namespace {

constinit std::atomic<Level> threshold = Level::warn;
constinit std::atomic<bool> stops_at_setbacks = false;
constinit std::atomic<void (*)(std::string_view)> other_sink = nullptr;

/// Hashes, with 0 for a free place. Once it is full, the user has been told enough.
constinit std::array<std::atomic<std::size_t>, 256> causes{};

}  // namespace

void set_level(Level level) { threshold = level; }

bool enabled(Level level) { return level <= threshold; }

void set_sink(void (*sink)(std::string_view message)) { other_sink = sink; }

void write_line(std::string_view message) {
  if (const auto sink = other_sink.load()) return sink(message);
  FixedText<sizeof(Line) + 16> line("tileblas: ");
  for (const char c : message.substr(0, sizeof(Line))) line += c == '\n' ? ' ' : c;
  line += '\n';
  // One write, so that the lines of threads and MPI ranks do not mix.
  write_all(STDERR_FILENO, line.view());
}

bool is_new_cause(std::string_view cause) {
  const std::size_t hash = std::hash<std::string_view>()(cause) | 1;
  for (std::atomic<std::size_t>& place : causes) {
    std::size_t known = 0;
    if (place.compare_exchange_strong(known, hash)) return true;
    if (known == hash) break;
  }
  return false;
}

void forget_causes() { std::ranges::fill(causes, 0); }

void set_strict(bool strict) { stops_at_setbacks = strict; }

bool is_strict() { return stops_at_setbacks; }

void die_with(std::string_view message) {
  other_sink = nullptr;
  write_line(message);
  // The program's output is kept, but its exit handlers do not run: they could call us again.
  std::fflush(stdout);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace tileblas::log
