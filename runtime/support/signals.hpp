// A signal handler may call `exit`, and so run our exit handler. That would wait for ever if the
// signal had interrupted us with a lock held. So a program's thread takes signals within our code
// only while it waits, or computes.
#pragma once

#include <csignal>

namespace tileblas {

/// Blocks every signal but the thread's own faults while it lives.
class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked();

 private:
  bool is_outermost_;
};

/// Undoes this thread's `SignalsBlocked`, if any, while it lives. No lock may be held meanwhile.
class SignalsAllowed {
 public:
  SignalsAllowed();
  SignalsAllowed(const SignalsAllowed&) = delete;
  SignalsAllowed& operator=(const SignalsAllowed&) = delete;
  ~SignalsAllowed();

 private:
  bool was_blocked_;
};

}  // namespace tileblas
