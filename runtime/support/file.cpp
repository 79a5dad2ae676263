#include "runtime/support/file.hpp"

#include <unistd.h>

#include <cerrno>

#include "runtime/support/signals.hpp"

namespace tileblas {
namespace {

void discard_pending(int signal) {
  const int error = errno;
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  const timespec no_wait{};
  sigtimedwait(&only, nullptr, &no_wait);
  errno = error;
}

}  // namespace

Descriptor::~Descriptor() {
  const int error = errno;
  if (number_ >= 0) close(number_);
  errno = error;
}

bool write_all(int descriptor, std::string_view text) {
  const SignalsBlocked blocked;
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno != EINTR) {
      if (errno == EPIPE || errno == EFBIG) discard_pending(errno == EPIPE ? SIGPIPE : SIGXFSZ);
      return false;
    }
  }
  return true;
}

}  // namespace tileblas
