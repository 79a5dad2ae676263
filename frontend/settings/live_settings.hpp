#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "frontend/settings/settings.hpp"

namespace tileblas {

/// The settings in force: the environment's, as the program has changed them since. Reading takes
/// no lock, so each distinct state is kept for good, and used again if the program returns to it.
class LiveSettings {
 public:
  /// Reads the environment, and warns about what it ignores.
  LiveSettings();
  /// For a forked child, in which the parent's lock may be held for ever.
  LiveSettings(const LiveSettings& parent)
      : current_(parent.current_.load()), has_cpu_blas_(parent.has_cpu_blas_.load()) {}
  LiveSettings& operator=(const LiveSettings&) = delete;

  const Settings& get() const { return current_.load(std::memory_order_acquire)->settings; }

  /// An empty value restores the default. Warns, and changes nothing, if it returns false.
  /// `on_change` must not throw.
  bool set(std::string_view name, std::string_view value,
           const std::function<void(const Settings& old, const Settings& now)>& on_change);

  /// TILEBLAS_CPU_BLAS, which cannot change from now on.
  const std::string& settle_cpu_blas() {
    has_cpu_blas_ = true;
    return get().cpu_blas;
  }

 private:
  const ParsedSettings* keep(ParsedSettings parsed);

  std::mutex mutex_;
  std::map<decltype(ParsedSettings::accepted), ParsedSettings> states_;
  std::atomic<const ParsedSettings*> current_;
  std::atomic<bool> has_cpu_blas_ = false;
};

}  // namespace tileblas
