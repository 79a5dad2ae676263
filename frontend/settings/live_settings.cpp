#include "frontend/settings/live_settings.hpp"

#include <algorithm>
#include <filesystem>

namespace tileblas {

LiveSettings::LiveSettings() : current_(keep(parse_settings(environment_entries()))) {
  for (const std::string& complaint : current_.load()->complaints) log::warn(complaint);
}

bool LiveSettings::set(std::string_view name, std::string_view value) {
  const auto is_named = [&](SettingInfo known) {
    return variable_name(known.name) == variable_name(name);
  };
  if (std::ranges::none_of(known_settings(), is_named)) {
    log::warn(not_a_setting(variable_name(name)));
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
  parsed.settings.local_rank = get().local_rank;
  current_ = keep(std::move(parsed));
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
  log::set_level(parsed.settings.log);
  log::set_strict(parsed.settings.strict);
  const auto key = parsed.accepted;
  return &states_.try_emplace(key, std::move(parsed)).first->second;
}

}  // namespace tileblas
