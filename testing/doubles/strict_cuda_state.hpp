// The state of the strict CUDA double. See strict_cuda.cpp.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace strict_cuda {

/// Ends the process unless `condition` holds.
void require(bool condition, const char* violation);

/// The number in the variable STRICT_CUDA_`name`.
long setting(const char* name, long fallback);

[[noreturn]] void hang();

enum class Kind { context, stream, event, handle, solver, device_memory, pinned_memory };

/// Objects are never freed, so a stale handle can never pass for a new one.
struct Object {
  Kind kind = Kind::context;
  Object* context = nullptr;
  bool alive = true;

  int ordinal = 0;             ///< Contexts.
  bool is_hung = false;        ///< Contexts: no work ever finishes.
  std::set<Object*> readable;  ///< Contexts: those whose memory it may read.
  std::jthread thread;         ///< Contexts: the driver's.

  std::deque<std::function<void()>> pending;  ///< Streams. Work runs only when it is waited for.
  Object* stream = nullptr;                   ///< Events, handles and workspaces.
  bool is_pending = false;                    ///< Events.
  bool is_timed = false;                      ///< Events, as is `time`.
  std::chrono::steady_clock::time_point time;
  bool is_pedantic = false;  ///< Handles.

  std::byte* address = nullptr;  ///< Memory. A device's faults when the host touches it.
  std::size_t bytes = 0;
  std::vector<std::byte> contents;
};

class State {
 public:
  static State& get();

  /// Runs one API call under the lock, unless it is due to fail. Returns CUDA's error number.
  int call(const char* name, const std::function<int()>& body);

  Object& current() const;
  void make_current(Object* context);

  Object& create(Kind kind);
  /// Requires a live object of that kind, in the current context unless it is one.
  Object& use(const void* handle, Kind kind);
  void destroy(Object& object);

  int allocate(Kind kind, void** address, std::size_t bytes);
  void release(Kind kind, void* address);
  void register_memory(void* address, std::size_t bytes);
  void unregister_memory(void* address);
  /// The live allocation that holds all of a range.
  Object& memory(Kind kind, const void* address, std::size_t bytes);
  std::size_t free_bytes(int ordinal) const;
  int live_contexts(std::optional<int> ordinal = {}) const;
  /// Destroys a context with all that is in it.
  void reset(Object& context);

  std::map<int, Object*> primary_contexts;  ///< By ordinal.

  /// Runs a stream's work up to an event, or all of it.
  static void run(Object& stream, const Object* until = nullptr);
  /// Real CUDA registers exit handlers as it goes, and is unusable once they have run.
  static void register_teardown();

 private:
  int injected_error(const std::string& name);

  std::mutex mutex_;
  std::map<const void*, std::unique_ptr<Object>> objects_;
  std::map<const std::byte*, Object*> allocations_;
  std::map<int, int> sticky_errors_;  ///< By ordinal.
  long matching_calls_ = 0;
  int owner_ = 0;
  bool torn_down_ = false;
};

}  // namespace strict_cuda
