// Measures the two things that bound a call with little arithmetic: the link, and the host's
// copying.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <functional>
#include <stdexcept>

#include "bench/cuda_check.hpp"
#include "bench/operand_memory.hpp"
#include "bench/peer.hpp"
#include "runtime/staging/host_copy.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas::bench {
namespace {

constexpr Index bytes = Index{1} << 30;

/// The best of several tries, in GB/s.
double rate_of(const std::function<void()>& move_the_bytes) {
  double seconds = seconds_for(move_the_bytes);
  for (int again = 0; again < 4; ++again) seconds = std::min(seconds, seconds_for(move_the_bytes));
  return bytes / seconds / 1e9;
}

/// Copies between pinned memory and the card, on a stream of its own.
class Direction {
 public:
  explicit Direction(cudaMemcpyKind kind) : kind_(kind) {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, piece_bytes));
    on_host_ = {static_cast<std::byte*>(memory), cudaFreeHost};
    check(cudaMalloc(&memory, piece_bytes));
    on_card_ = {static_cast<std::byte*>(memory), cudaFree};
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    stream_.reset(stream);
  }

  void start() const {
    const bool is_up = kind_ == cudaMemcpyHostToDevice;
    for (Index moved = 0; moved < bytes; moved += piece_bytes) {
      check(cudaMemcpyAsync((is_up ? on_card_ : on_host_).get(),
                            (is_up ? on_host_ : on_card_).get(), piece_bytes, kind_,
                            stream_.get()));
    }
  }

 private:
  static constexpr Index piece_bytes = bytes / 8;

  cudaMemcpyKind kind_;
  Buffer on_host_;
  Buffer on_card_;
  std::unique_ptr<CUstream_st, Releaser<cudaStreamDestroy>> stream_;
};

void print_link() {
  const Direction up(cudaMemcpyHostToDevice);
  const Direction down(cudaMemcpyDeviceToHost);
  const auto summed_rate = [](const auto&... directions) {
    return sizeof...(directions) * rate_of([&] {
             (directions.start(), ...);
             check(cudaDeviceSynchronize());
           });
  };
  std::printf("The link carries %.1f GB/s up, %.1f down, and %.1f both ways at once.\n",
              summed_rate(up), summed_rate(down), summed_rate(up, down));
}

void print_host() {
  const Buffer array = from_malloc(bytes);
  std::memset(array.get(), 1, bytes);
  const auto rate_by_chunk = [&](auto copy) {
    return rate_of([&] {
      in_parallel(bytes / chunk_bytes, [&](Index begin, Index end) {
        std::vector<double> buffer(chunk_bytes / sizeof(double));
        const Matrix staged{reinterpret_cast<std::byte*>(buffer.data()), Precision::d,
                            std::ssize(buffer), 1, std::ssize(buffer)};
        for (Index i = begin; i < end; ++i) copy(staged.at(array.get() + i * chunk_bytes), staged);
      });
    });
  };
  std::printf(
      "%d cores pack %.1f GB/s, or unpack %.1f, with the link idle.\n", usable_cores(),
      rate_by_chunk([](Matrix part, Matrix staged) { pack(part, staged, Stores::through_cache); }),
      rate_by_chunk([](Matrix part, Matrix staged) { unpack(staged, {part}, 0); }));
}

}  // namespace
}  // namespace tileblas::bench

int main() {
  try {
    tileblas::bench::print_host();
    tileblas::bench::print_link();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tileblas-bounds: %s\n", error.what());
    return 1;
  }
}
