#include "frontend/settings/settings.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>

namespace tileblas {
namespace {

constexpr std::string_view prefix = "TILEBLAS_";

std::optional<std::vector<int>> device_list(std::string_view text) {
  std::vector<int> devices;
  for (const std::string_view item : split(text, ',')) {
    const auto device = item == "host" ? host_device : whole_number(item, 0);
    if (!device) return {};
    devices.push_back(*device);
  }
  if (devices.size() > max_devices) return {};
  return devices;
}

std::optional<MemoryCap> memory_cap(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || !(number > 0)) return {};

  std::string_view unit = trim({end, text.end()});
  if (unit == "%")
    return number <= 100 ? std::optional(MemoryCap{.share = number / 100}) : std::nullopt;
  if (const auto power = std::string_view("kmgt").find(unit.empty() ? ' ' : unit.front());
      power != std::string_view::npos) {
    number = std::ldexp(number, 10 * static_cast<int>(power + 1));
    unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
  }
  if ((!unit.empty() && unit != "b") || number < 1 || number >= 0x1p63) return {};
  return MemoryCap{.bytes = static_cast<Index>(number)};
}

std::optional<OffloadRule> offload_rule(std::string_view text) {
  if (text == "auto") return OffloadRule{OffloadRule::automatic};
  if (text == "never") return OffloadRule{OffloadRule::never};
  const auto size = text == "always" ? 0 : whole_number<Index>(text, 0);
  return size ? std::optional(OffloadRule{OffloadRule::from_size, *size}) : std::nullopt;
}

std::optional<log::Level> log_level(std::string_view text) {
  if (text == "off") return log::Level::off;
  if (text == "warn") return log::Level::warn;
  if (text == "info") return log::Level::info;
  if (text == "calls") return log::Level::calls;
  return {};
}

std::optional<Math> math_mode(std::string_view text) {
  if (text == "native") return Math::native;
  if (text == "auto") return Math::automatic;
  if (text == "forced") return Math::forced;
  return {};
}

std::optional<Keep> keep_mode(std::string_view text) {
  if (text == "auto") return Keep::automatic;
  if (text == "off") return Keep::off;
  if (text == "always") return Keep::always;
  return {};
}

std::optional<bool> switch_value(std::string_view text) {
  if (text == "1" || text == "on" || text == "true" || text == "yes") return true;
  if (text == "0" || text == "off" || text == "false" || text == "no") return false;
  return {};
}

template <class Field, class Value>
bool assign(Field& field, const std::optional<Value>& parsed) {
  if (parsed) field = *parsed;
  return parsed.has_value();
}

/// A value that is not a path, without its letter case or a comma at its end.
std::string plain(std::string_view value) {
  if (value.size() > 1 && value.ends_with(',')) value.remove_suffix(1);
  return lower_case(trim(value));
}

using Text = const std::string&;

struct Variable {
  std::string_view name;
  std::string_view fallback;
  std::string_view accepts;
  /// Returns false, and changes nothing, for a bad value.
  bool (*set)(Settings&, Text value);
  bool is_path = false;  ///< Keeps its letter case.
};

constexpr std::array variables{
    Variable{"DEVICES", "all",
             "all, none, or a list of up to 64 CUDA ordinals and host, such as 0,1 or 0,host",
             [](Settings& s, Text value) {
               const bool valid =
                   value == "all" || assign(s.devices, device_list(value == "none" ? "" : value));
               s.divides_gpus = !valid;
               return valid;
             }},
    Variable{"OFFLOAD", "auto", "auto, never, always, or the least size to offload, such as 2048",
             [](Settings& s, Text value) { return assign(s.offload, offload_rule(value)); }},
    Variable{"MEMORY", "by call", "a size such as 4G, 1.5GiB, 512M or 256K, or a share such as 50%",
             [](Settings& s, Text value) { return assign(s.memory, memory_cap(value)); }},
    Variable{"TILE", "by call", "a whole number from 2",
             [](Settings& s, Text value) { return assign(s.tile, whole_number<Index>(value, 2)); }},
    Variable{"THREADS", "by cores", "a whole number from 1",
             [](Settings& s, Text value) { return assign(s.threads, whole_number(value, 1)); }},
    Variable{"PEER", "on", "on or off",
             [](Settings& s, Text value) { return assign(s.peer, switch_value(value)); }},
    Variable{"LAPACK", "on", "on or off",
             [](Settings& s, Text value) { return assign(s.lapack, switch_value(value)); }},
    Variable{"MATH", "auto", "auto, native or forced",
             [](Settings& s, Text value) { return assign(s.math, math_mode(value)); }},
    Variable{"KEEP", "auto", "auto, off or always",
             [](Settings& s, Text value) { return assign(s.keep, keep_mode(value)); }},
    Variable{"TIMEOUT", "120", "a whole number of seconds from 1",
             [](Settings& s, Text value) {
               const std::optional<int> seconds = whole_number(value, 1);
               if (seconds) s.timeout = std::chrono::seconds(*seconds);
               return seconds.has_value();
             }},
    Variable{"STRICT", "0", "0 or 1",
             [](Settings& s, Text value) { return assign(s.strict, switch_value(value)); }},
    Variable{"CPU_BLAS", "the caller's", "the path or name of a library",
             [](Settings& s, Text value) { return assign(s.cpu_blas, std::optional(value)); },
             true},
    Variable{"LOG", "warn", "warn, off, info or calls",
             [](Settings& s, Text value) { return assign(s.log, log_level(value)); }},
    Variable{"REPORT", "none", "the path of a file",
             [](Settings& s, Text value) { return assign(s.report, std::optional(value)); }, true},
    Variable{"TRACE", "none", "the path of a file",
             [](Settings& s, Text value) { return assign(s.trace, std::optional(value)); }, true},
    Variable{"RUN_FOLDER", "none", "the path of a folder",
             [](Settings& s, Text value) { return assign(s.run_folder, std::optional(value)); },
             true},
};

}  // namespace

std::string not_a_setting(std::string_view name) {
  std::string text = concat("ignoring ", name, ", which is not a setting; the settings are ");
  for (const Variable& variable : variables) {
    text += concat(&variable == variables.data() ? "" : ", ", prefix, variable.name);
  }
  return text;
}

std::vector<SettingInfo> known_settings() {
  std::vector<SettingInfo> known;
  for (const Variable& variable : variables)
    known.push_back({variable.name, variable.fallback, variable.accepts});
  return known;
}

std::string variable_name(std::string_view name) {
  const std::string upper = with_case('A', trim(name));
  return upper.starts_with(prefix) ? upper : concat(prefix, upper);
}

std::vector<std::string_view> environment_entries() {
  std::vector<std::string_view> entries;
  if (getauxval(AT_SECURE) != 0) return entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    entries.emplace_back(*entry);
  return entries;
}

ParsedSettings parse_settings(std::span<const std::string_view> environment) {
  ParsedSettings parsed;
  std::set<std::string_view> seen;
  for (const std::string_view entry : environment) {
    const std::size_t equals = entry.find('=');
    if (!entry.starts_with(prefix) || equals == std::string_view::npos) continue;
    const std::string_view name = entry.substr(0, equals);
    const std::string_view value = trim(entry.substr(equals + 1));
    if (!seen.insert(name).second || value.empty()) continue;

    const auto* variable =
        std::ranges::find(variables, name.substr(prefix.size()), &Variable::name);
    if (variable == variables.end()) {
      parsed.complaints.push_back(not_a_setting(name));
    } else if (!variable->set(parsed.settings,
                              variable->is_path ? std::string(value) : plain(value))) {
      parsed.complaints.push_back(
          concat("ignoring ", name, '=', value, "; it takes ", variable->accepts));
    } else {
      parsed.accepted.emplace(variable->name, value);
    }
  }
  parsed.settings.local_rank = find_local_rank([&](std::string_view name) {
    const std::string start = concat(name, '=');
    const auto entry = std::ranges::find_if(
        environment, [&](std::string_view text) { return text.starts_with(start); });
    return entry != environment.end() ? trim(entry->substr(start.size())) : "";
  });
  return parsed;
}

}  // namespace tileblas
