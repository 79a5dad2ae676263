#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "frontend/description.hpp"
#include "frontend/settings/settings.hpp"

namespace tileblas {

using SettingsSnapshot = std::shared_ptr<const Settings>;

/// The settings in force: the environment's, as the program has changed them since. Safe from any
/// thread.
class LiveSettings {
 public:
  /// Reads the environment, and warns about what it ignores.
  LiveSettings();
  /// For a forked child, in which the parent's locks may be held for ever.
  LiveSettings(const LiveSettings& parent);
  LiveSettings& operator=(const LiveSettings&) = delete;

  /// Takes a lock, but does not allocate.
  SettingsSnapshot get() const;

  // These two take no lock, since every call asks.
  OffloadRule offload(Api api) const;
  bool ignores_tiny_calls() const { return ignores_tiny_calls_.load(std::memory_order_relaxed); }
  /// For good. No other thread may know the settings yet.
  void time_tiny_calls() { times_tiny_calls_ = true, ignores_tiny_calls_ = false; }

  /// An empty value restores the default. Warns, and changes nothing, if it returns false.
  /// `on_change` must not throw.
  bool set(std::string_view name, std::string_view value,
           const std::function<void(const Settings& old, const Settings& now)>& on_change);

  /// As `get`, after which TILEBLAS_CPU_BLAS cannot change.
  SettingsSnapshot settle_cpu_blas() {
    has_cpu_blas_ = true;
    return get();
  }

 private:
  void publish(ParsedSettings parsed);

  std::mutex changing_;
  mutable std::mutex reading_;
  std::shared_ptr<const ParsedSettings> current_;
  /// The same, in one word that is valid at whatever moment the process forks.
  std::atomic<const ParsedSettings*> for_children_ = nullptr;
  std::atomic<Index> offload_ = 0;
  std::atomic<bool> takes_lapack_ = true;
  std::atomic<bool> keeps_always_ = false;
  std::atomic<bool> ignores_tiny_calls_ = false;
  bool times_tiny_calls_ = false;
  std::atomic<bool> has_cpu_blas_ = false;
};

/// Defined by their owner, which makes them at the first call. Null if there is no memory for that.
LiveSettings* settings_of_this_process() noexcept;

}  // namespace tileblas
