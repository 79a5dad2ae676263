#include "frontend/settings/live_settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <climits>

#include "runtime/support/path.hpp"

namespace tileblas {

LiveSettings::LiveSettings() {
  publish(parse_settings(environment_entries()));
  for (const std::string& complaint : current_->complaints) {
    if (log::is_new_cause(complaint)) log::warn(complaint);
  }
}

LiveSettings::LiveSettings(const LiveSettings& parent)
    : has_cpu_blas_(parent.has_cpu_blas_.load()) {
  publish(*parent.for_children_);
}

SettingsSnapshot LiveSettings::get() const {
  const std::scoped_lock lock(reading_);
  return {current_, &current_->settings};
}

// A size is never negative, so the other modes are kept as negative numbers.
OffloadRule LiveSettings::offload(Api api) const {
  if (api == Api::lapack && !takes_lapack_) return {OffloadRule::never};
  const Index packed = offload_.load(std::memory_order_relaxed);
  if (packed >= 0) return {OffloadRule::from_size, packed};
  return {static_cast<OffloadRule::Mode>(~packed), 0, keeps_always_};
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

  const std::scoped_lock lock(changing_);
  std::vector<std::string> entries{concat(variable_name(name), '=', value)};
  for (const auto& [other, text] : current_->accepted) {
    entries.push_back(concat(variable_name(other), '=', text));
  }
  ParsedSettings parsed =
      parse_settings(std::vector<std::string_view>(entries.begin(), entries.end()));
  if (!parsed.complaints.empty()) {
    log::warn(parsed.complaints.front());
    return false;
  }
  const SettingsSnapshot old = get();
  parsed.settings.local_rank = old->local_rank;
  publish(std::move(parsed));
  on_change(*old, *get());
  return true;
}

void LiveSettings::publish(ParsedSettings parsed) {
  // The program may change its directory before these are written.
  for (auto [name, path] :
       {std::pair("REPORT", &parsed.settings.report), {"TRACE", &parsed.settings.trace}}) {
    std::array<char, PATH_MAX> here{};
    if (path->empty() || path->starts_with('/') || getcwd(here.data(), here.size()) == nullptr)
      continue;
    parsed.accepted[name] = *path = join(here.data(), *path);
  }
  const auto fresh = std::make_shared<const ParsedSettings>(std::move(parsed));

  // Nothing fails from here on, so a failure above has changed nothing.
  const Settings& now = fresh->settings;
  log::set_level(now.log);
  log::set_strict(now.strict);
  offload_ =
      now.offload.mode == OffloadRule::from_size ? now.offload.size : ~Index{now.offload.mode};
  takes_lapack_ = now.lapack;
  keeps_always_ = now.keep == Keep::always;
  ignores_tiny_calls_ = now.ignores_tiny_calls() && !times_tiny_calls_;
  for_children_ = fresh.get();
  const std::scoped_lock lock(reading_);
  current_ = fresh;
}

}  // namespace tileblas
