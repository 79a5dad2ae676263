#include "runtime/support/signals.hpp"

#include <pthread.h>

#include <initializer_list>

namespace tileblas {
namespace {

struct Masking {
  bool is_blocked = false;
  sigset_t programs_mask{};
};
constinit thread_local Masking masking;

/// Returns false if they were blocked already.
bool block() {
  if (masking.is_blocked) return false;
  sigset_t blocked;
  sigfillset(&blocked);
  // A blocked fault kills the process, past any handler that the program has for it.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGTRAP})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &masking.programs_mask);
  return masking.is_blocked = true;
}

/// Returns false if they were not blocked.
bool unblock() {
  if (!masking.is_blocked) return false;
  masking.is_blocked = false;
  pthread_sigmask(SIG_SETMASK, &masking.programs_mask, nullptr);
  return true;
}

}  // namespace

SignalsBlocked::SignalsBlocked() : is_outermost_(block()) {}

SignalsBlocked::~SignalsBlocked() {
  if (is_outermost_) unblock();
}

SignalsAllowed::SignalsAllowed() : was_blocked_(unblock()) {}

SignalsAllowed::~SignalsAllowed() {
  if (was_blocked_) block();
}

}  // namespace tileblas
