#include "runtime/engine/uploads.hpp"

#include "runtime/tile_layout.hpp"

namespace tileblas {

void Uploads::add(ActiveDevice& active, ConstMatrix from, Matrix to) {
  const auto done = [state = state_](Status status) {
    if (!status.ok() && !state->has_failed.test_and_set()) state->fault = status;
    --state->bands_left;
    state->bands_left.notify_all();
  };
  for_each_band(from, [&](Block band) {
    ++state_->bands_left;
    active.stager().upload(from.block(band), to.block(band), done, band.rows < from.rows);
  });
  bytes_ += from.value_bytes();
}

Status Uploads::wait() {
  while (const Index left = state_->bands_left) state_->bands_left.wait(left);
  return state_->fault;
}

}  // namespace tileblas
