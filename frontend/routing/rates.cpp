#include "frontend/routing/rates.hpp"

namespace tileblas {

Rates Rates::of_cpu(int cores) {
  return {.latency = 20e-6,
          .bytes = std::min(cores * 8e9, 100e9),
          .flops = {cores * 60e9, cores * 30e9},
          .serial_bytes = 8e9,
          .serial_columns = 250e3};
}

Rates Rates::of_gpus(int count, std::array<double, 2> peak, std::array<double, 2> native,
                     int threads) {
  return {.latency = 350e-6,
          .bytes = std::min(threads * 5e9, count * 48e9),
          .flops = {0.85 * peak[0], 0.85 * peak[1]},
          .serial_columns = 250e3,
          .serial_kernels = 250e3,
          .solver_flops = {0.5 * native[0], 0.5 * native[1]},
          .threads = threads};
}

Guess Rates::guess(const Description& call) const {
  const int width = real_part(call.precision()) == Precision::s ? 0 : 1;
  const SerialWork serial = call.serial_work();
  return {.latency = latency + serial.cpu_bytes / serial_bytes + serial.columns / serial_columns +
                     serial.kernels / serial_kernels,
          .copying = call.bytes() / bytes,
          .computing =
              std::max(call.flops() / flops[width], serial.solver_flops / solver_flops[width])};
}

}  // namespace tileblas
