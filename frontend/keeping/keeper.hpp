// Which operands stay on the devices between calls. docs/keeping.md states the rules.
#pragma once

#include <array>
#include <list>
#include <vector>

#include "frontend/description.hpp"
#include "frontend/keeping/watcher.hpp"
#include "frontend/settings/settings.hpp"

namespace tileblas {

/// What the keeper makes of a call's large operand. It follows the call to its end.
struct Keeping {
  KeptOperand operand;  ///< With no version, it is not to be kept.
  bool is_thin = false;
  bool is_timed = false;
  double flops = 0;
  bool is_due = false;        ///< Whether this call is to upload it.
  bool awaits_watch = false;  ///< If so, `Keeper::begin_watch` must follow.

  bool is_kept() const { return operand.version != no_version; }
  /// Whether the devices get the call for the operand's sake, whatever else routing would say.
  bool decides_route() const { return is_kept() && is_thin; }
};

/// What the devices say to a watch.
struct Clearance {
  const char* obstacle = nullptr;
  /// Set if a kernel of the program's own could use ordinary memory, once it has started CUDA.
  bool yields_to_cuda = false;
};

/// Gives an operand a version for as long as it is known not to have changed. Safe from any thread.
class Keeper {
 public:
  struct Terms {
    Keep mode = Keep::automatic;
    bool may_watch = true;
    /// Without timings, as for `host` devices, a call is taken to save what its upload costs.
    bool is_timed = true;
    double startup_seconds = 0;
  };

  /// Neither may throw.
  struct Listeners {
    std::function<void(std::string_view why)>
        on_obstacle;  ///< To watching an operand that would gain.
    std::function<void(Version)> on_end;
  };

  explicit Keeper(Listeners listeners) : listeners_(std::move(listeners)) {}

  /// Nothing for a call with no operand worth a thought.
  std::optional<Keeping> consider(const Description& call, Terms terms);
  /// The devices are asked in between, with no lock held. Without their answer, it backs off.
  void begin_watch(Keeping& keeping, std::optional<Clearance> clearance);
  /// `seconds` are of all of the call, without the devices' start.
  void learn(const Keeping& keeping, bool was_offloaded, double seconds) noexcept;

  /// The program's promise that the memory does not change. Holds may overlap and repeat.
  void hold(AddressRange memory);
  /// Ends the longest hold that begins there, if any. That is safe whichever of them was meant.
  bool unhold(const void* address);
  void forget_all();

 private:
  using Samples = std::array<std::array<std::byte, sizeof(Scalar)>, 8>;

  struct Hold {
    AddressRange memory;
    Version id = no_version;
  };

  /// The devices' copy of an operand. It is known to be good by a hold, or else by a watch and
  /// `ends`.
  struct Copy {
    Version version = no_version;
    std::optional<Version> hold;
    std::optional<Watcher::Id> watch;
    std::vector<std::byte> ends;  ///< What lies outside whole pages, which `malloc` shares.
    bool is_in_use = false;       ///< A watch may begin a call before its upload.
    bool has_served = false;
    double seconds_saved = 0;  ///< So far; negative for a loss.
  };

  struct Operand {
    ConstMatrix matrix;
    std::optional<Samples> samples;
    std::optional<Copy> copy;
    std::chrono::steady_clock::time_point last_seen;
    double missed_savings = 0;    ///< Since it last looked different.
    double uploads_to_repay = 1;  ///< By those savings, before it is kept.
    /// Its calls that were not kept, over their nominal times: the least, as nothing hastens a
    /// call.
    std::optional<double> least_slowness;
    int timings = 0;

    double slowness() const;
  };

  static Samples samples_of(ConstMatrix matrix);
  Operand& operand_for(ConstMatrix matrix);
  const Hold* hold_on(ConstMatrix matrix) const;
  static bool is_due(const Operand& operand, const Keeping& keeping, Terms terms, bool is_held,
                     int calls);
  static void offer(Operand& operand, Keeping& keeping);
  void refuse(Operand& operand, std::string_view obstacle);
  bool is_still_good(const Copy& copy, ConstMatrix matrix);
  void give_up(Operand& operand);
  void give_up_what_has_ended();
  bool has_ended(const Copy& copy);

  Listeners listeners_;
  std::mutex mutex_;
  Watcher watcher_;
  std::list<Operand> operands_;  ///< The least recently used come first.
  std::vector<Hold> holds_;
  Version last_version_ = no_version;
};

}  // namespace tileblas
