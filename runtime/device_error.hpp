#pragma once

#include <stdexcept>
#include <utility>

#include "runtime/device.hpp"
#include "runtime/support/text.hpp"

namespace tileblas {

/// A failed `Status`, on its way up to the engine.
class DeviceError : public std::runtime_error {
 public:
  explicit DeviceError(Status status)
      : std::runtime_error(concat(status.operation, ": ", status.cause, sizes(status))),
        status_(status) {}

  const Status& status() const { return status_; }

 private:
  static std::string sizes(Status status) {
    if (status.bytes_wanted == 0) return {};
    return concat(" (", status.bytes_wanted, " bytes wanted, ", status.bytes_free, " free)");
  }

  Status status_;
};

inline void check(Status status) {
  if (!status.ok()) throw DeviceError(status);
}

template <class T>
T check(Result<T> result) {
  check(result.status);
  return std::move(result.value);
}

}  // namespace tileblas
