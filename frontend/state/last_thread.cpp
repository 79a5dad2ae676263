#include "frontend/state/last_thread.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "runtime/support/text.hpp"
#include "runtime/support/thread.hpp"

namespace tileblas::last_thread {
namespace {

enum Event : unsigned { main_has_ended = 1, has_own_threads = 2 };
constinit std::atomic<unsigned> events = 0;

/// Empty for a thread that is gone.
std::map<std::string, std::string> status_of(const std::string& thread) {
  std::map<std::string, std::string> fields;
  std::ifstream file(concat("/proc/", getpid(), "/task/", thread, "/status"));
  for (std::string name, value; std::getline(file, name, ':') && std::getline(file, value);)
    fields[name] = trim(value);
  return fields;
}

std::set<std::string> threads() {
  std::set<std::string> all;
  for (const auto& entry : std::filesystem::directory_iterator(concat("/proc/", getpid(), "/task")))
    all.insert(entry.path().filename());
  return all;
}

/// `start_thread` gives ours a mask of signals that no program has. Those that CUDA starts inherit
/// it.
bool has_only_our_threads() {
  const std::string self = concat(syscall(SYS_gettid));
  const std::string our_mask = status_of(self)["SigBlk"];
  const std::set<std::string> before = threads();
  for (const std::string& thread : before) {
    auto status = status_of(thread);
    const bool is_ours = status["SigBlk"] == our_mask &&
                         (status["Name"].starts_with("tileblas-") || status["Name"] == "tileblas" ||
                          status["Name"].starts_with("cuda"));
    if (!is_ours && !status["State"].starts_with('Z')) return false;
  }
  // A listing can miss a thread that has just started, but the count cannot.
  return status_of(self)["Threads"] == concat(before.size()) && threads() == before;
}

void watch() noexcept try {
  while (!has_only_our_threads()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  std::exit(0);
} catch (const std::exception&) {
  return;  // Without /proc, the process ends when our threads do.
}

void note(Event event) noexcept try {
  const unsigned before = events.fetch_or(event);
  if (before != 0 && (before & event) == 0) start_thread("tileblas-exit", watch).detach();
} catch (const std::exception&) {
  return;
}

}  // namespace

// `pthread_exit` runs the destructors of a thread's keys, and `exit` does not. If tileblas is
// loaded by another thread than the main one, the watch begins when that one ends, which is soon
// enough.
void note_main_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    return pthread_key_create(&made, [](void* /*value*/) { note(main_has_ended); }) == 0
               ? made
               : PTHREAD_KEYS_MAX;
  }();
  events = 0;
  pthread_setspecific(key, &events);
}

void note_own_threads() { note(has_own_threads); }

}  // namespace tileblas::last_thread
