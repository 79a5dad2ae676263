// What CUDA's error numbers mean for us. The driver and the runtime number these errors alike.
#pragma once

#include "runtime/device.hpp"

namespace tileblas {

inline constexpr int cuda_out_of_memory = 2;
inline constexpr int cuda_not_initialized = 3;
inline constexpr int cuda_no_device = 100;

inline constexpr const char* forked_after_cuda =
    "CUDA cannot start here, as in any process forked after it had started; spawn workers instead";

inline constexpr const char* card_is_too_old =
    "this card is too old for the CUDA that tileblas was built with; for Pascal and Volta cards, "
    "use the wheel, or rebuild it with CUDA 12";

/// The cause and the cure, for the errors that mean a driver is there but unusable; else null.
constexpr const char* driver_problem(int error) {
  switch (error) {
    case 34:
      return "libcuda.so.1 is the toolkit's stub; take its stubs folder out of LD_LIBRARY_PATH";
    case 35:
      return "the NVIDIA driver is too old for this CUDA toolkit; update the driver, or use the "
             "wheel, which needs only CUDA 12's";
    case 46:
      return "the GPU is busy or in exclusive mode; stop the process that holds it, or choose "
             "another with TILEBLAS_DEVICES";
    case 209: return card_is_too_old;
    case 802: return "the GPU system is not ready; start nvidia-fabricmanager";
    case 803:
      return "the NVIDIA kernel module and libcuda.so.1 differ in version; reboot, or reinstall "
             "the driver";
    case 804:
      return "this GPU does not support CUDA's forward-compatibility libraries; take the compat "
             "folder out of the library path";
    default: return nullptr;
  }
}

constexpr Fault fault_of(int error) {
  switch (error) {
    case 0: return Fault::none;
    case cuda_out_of_memory: return Fault::out_of_memory;
    // No later call can succeed in this process: the driver is unusable or going away,
    case 4:
    case 34:
    case 35:
    case 209:
    case 803:
    case 804:
    // or the error is sticky.
    case 214:
    case 220:
    case 226:
    case 700:
    case 702:
    case 710:
    case 714:
    case 715:
    case 716:
    case 717:
    case 718:
    case 719:
    case 721:
    case 810:
    case 911:
    case 999: return Fault::fatal;
    default: return Fault::recoverable;
  }
}

}  // namespace tileblas
