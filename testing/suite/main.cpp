// The suite is the same for every device. CTest runs it under several settings.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "testing/support/gpu.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  setenv("TILEBLAS_OFFLOAD", "always", /*overwrite=*/1);
  // Else a call that a failing device left to the CPU half-way would still count as offloaded.
  setenv("TILEBLAS_STRICT", "1", /*overwrite=*/1);
  setenv("TILEBLAS_DEVICES", "host", /*overwrite=*/0);
  setenv("TILEBLAS_TILE", "16", /*overwrite=*/0);

  const std::string_view devices = std::getenv("TILEBLAS_DEVICES");
  if (devices.find('0') != std::string_view::npos && !tileblas::test::machine_has_gpu()) {
    std::puts("Skipped: this machine has no GPU.");
    return 77;
  }
  return RUN_ALL_TESTS();
}
