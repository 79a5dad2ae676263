// The TILEBLAS_* environment variables. docs/settings.md is their reference.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/settings/local_rank.hpp"
#include "runtime/engine/config.hpp"
#include "runtime/support/log.hpp"

namespace tileblas {

/// Stands for `host` in a list of CUDA ordinals.
inline constexpr int host_device = -1;

/// Each device has threads and pinned memory, and each pair of them a link to be tried.
inline constexpr std::size_t max_devices = 64;

struct OffloadRule {
  enum Mode : std::uint8_t { automatic, never, from_size };

  Mode mode = automatic;
  Index size = 0;               ///< With `from_size`, the least (m * n * k)^(1/3).
  bool keeps_any_size = false;  ///< Whether `automatic` must look even at tiny calls.
};

enum class Keep : std::uint8_t { automatic, off, always };

struct Settings {
  std::optional<std::vector<int>> devices;  ///< Nothing means every GPU.
  bool divides_gpus = true;                 ///< Among local ranks; only while no devices are named.
  LocalRank local_rank;
  OffloadRule offload;
  std::optional<MemoryCap> memory;
  std::optional<Index> tile;
  std::optional<int> threads;
  bool peer = true;
  bool lapack = true;
  Math math = Math::automatic;
  Keep keep = Keep::automatic;
  std::string cpu_blas;
  std::chrono::seconds timeout = default_timeout;
  bool strict = false;
  log::Level log = log::Level::warn;
  std::string report;
  std::string trace;
  std::string run_folder;  ///< Where `tileblas run` keeps the counts for its summary.

  /// Whether tiny calls are sure to stay on the CPU, and no report or log wants their times.
  bool ignores_tiny_calls() const {
    return offload.mode == OffloadRule::automatic && keep != Keep::always &&
           log != log::Level::calls && report.empty();
  }
};

struct ParsedSettings {
  Settings settings;
  /// One message for each variable that was ignored.
  std::vector<std::string> complaints;
  /// The text of each variable that was accepted, by its name without the prefix.
  std::map<std::string, std::string, std::less<>> accepted;
};

struct SettingInfo {
  std::string_view name;  ///< Without the prefix.
  std::string_view fallback;
  std::string_view accepts;
};

std::vector<SettingInfo> known_settings();

/// "memory" and "TILEBLAS_MEMORY" are both TILEBLAS_MEMORY.
std::string variable_name(std::string_view name);

/// The complaint about an unknown name.
std::string not_a_setting(std::string_view name);

/// This process's entries of the form NAME=value. A set-user-ID or set-group-ID program has none,
/// since whoever starts it must not choose which files it writes or loads.
std::vector<std::string_view> environment_entries();

/// `environment` holds such entries. Of two with one name, the first counts.
ParsedSettings parse_settings(std::span<const std::string_view> environment);

}  // namespace tileblas
