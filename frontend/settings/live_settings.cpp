#include "frontend/settings/live_settings.hpp"

#include <algorithm>
#include <filesystem>

namespace tileblas {

LiveSettings::LiveSettings() : current_(keep(parse_settings(environment_entries()))) {
  for (const std::string& complaint : current_.load()->complaints) log::warn(complaint);
}

bool LiveSettings::set(
    std::string_view name, std::string_view value,
    const std::function<void(const Settings& old, const Settings& now)>& on_change) {
  const auto is_named = [&](SettingInfo known) {
    return variable_name(known.name) == variable_name(name);
  };
  if (std::ranges::none_of(known_settings(), is_named)) {
    log::warn(not_a_setting(variable_name(name)));
    return false;
  }
  if (variable_name(name) == "TILEBLAS_CPU_BLAS" && has_cpu_blas_) {
    log::warn("ignoring TILEBLAS_CPU_BLAS=", value, "; it cannot change after the first BLAS call");
    return false;
  }

  const std::scoped_lock lock(mutex_);
  std::vector<std::string> entries{concat(variable_name(name), '=', value)};
  for (const auto& [other, text] : current_.load()->accepted) {
    entries.push_back(concat(variable_name(other), '=', text));
  }
  ParsedSettings parsed =
      parse_settings(std::vector<std::string_view>(entries.begin(), entries.end()));
  if (!parsed.complaints.empty()) {
    log::warn(parsed.complaints.front());
    return false;
  }
  const Settings& old = get();
  parsed.settings.local_rank = old.local_rank;
  current_ = keep(std::move(parsed));
  on_change(old, get());
  return true;
}

const ParsedSettings* LiveSettings::keep(ParsedSettings parsed) {
  // The program may change its directory before these are written.
  for (auto [name, path] :
       {std::pair("REPORT", &parsed.settings.report), {"TRACE", &parsed.settings.trace}}) {
    std::error_code error;
    const std::filesystem::path absolute = std::filesystem::absolute(*path, error);
    if (!error) parsed.accepted[name] = *path = absolute;
  }
  const auto key = parsed.accepted;
  const ParsedSettings& kept = states_.try_emplace(key, std::move(parsed)).first->second;
  // Last, so that a failed allocation changes nothing.
  log::set_level(kept.settings.log);
  log::set_strict(kept.settings.strict);
  return &kept;
}

}  // namespace tileblas
