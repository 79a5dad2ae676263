// The kernel's part in watching memory: userfaultfd's asynchronous write protection, read back with
// PAGEMAP_SCAN. A write to a protected page just clears its protection, with no signal or handler.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <string>

#include "frontend/loader/loaded_object.hpp"

namespace tileblas {

/// Ranges are of whole pages. Destroying it ends all its registrations. A process has one at most.
class WriteTracker {
 public:
  /// Null, with the reason in `obstacle`, unless the mechanism has passed a trial.
  static std::unique_ptr<WriteTracker> open(std::string& obstacle);
  WriteTracker(const WriteTracker&) = delete;
  WriteTracker& operator=(const WriteTracker&) = delete;
  ~WriteTracker() { close_descriptors(); }

  /// A forked child calls this too. Its copies would show the parent's memory, and would keep the
  /// parent's registrations alive.
  static void close_descriptors() noexcept;
  static bool is_own_descriptor(int number);

  bool register_mapping(AddressRange mapping) const;
  bool protect(AddressRange pages) const;
  void unprotect(AddressRange pages) const;

  /// Whether every page is anonymous, present and still protected.
  bool is_intact(AddressRange pages) const;
  /// Whether any page has lost its protection. On 4 KiB pages this is fifteen times as quick.
  bool was_written(AddressRange pages) const;
  /// For private anonymous pages: by the quicker question, where that is safe. The other also takes
  /// a page that was never written for a changed one.
  bool has_changed(AddressRange pages) const {
    return counts_holes_as_written_ ? was_written(pages) : !is_intact(pages);
  }

 private:
  WriteTracker() = default;
  bool passes_trial();

  bool counts_holes_as_written_ = false;
};

}  // namespace tileblas
