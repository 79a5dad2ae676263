// NVIDIA's own ways to the same result.
#include <cublasXt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <iostream>
#include <limits>
#include <stdexcept>

#include "bench/cuda_check.hpp"
#include "bench/peer.hpp"
#include "frontend/machine/programs_cublas.hpp"
#include "runtime/devices/cuda/cublas_call.hpp"

namespace tileblas::bench {
namespace {

using bench::check;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(TILEBLAS_NVIDIA(cublasGetStatusString)(status));
}

/// cuBLASXt, which is also what NVBLAS calls.
class XtPeer final : public Peer {
 public:
  XtPeer(Workload& workload, bool tuned) : workload_(workload) {
    cublasXtHandle_t handle = nullptr;
    check(TILEBLAS_NVIDIA(cublasXtCreate)(&handle));
    handle_.reset(handle);
    int device = 0;
    check(TILEBLAS_NVIDIA(cublasXtDeviceSelect)(handle, 1, &device));
    if (tuned) tune();
  }

  double run() override {
    return seconds_for([this] {
      check(cuda::call_routine(TILEBLAS_FAMILIES(cublasXt), handle_.get(), workload_.call()));
    });
  }

  std::string remark() const override { return block_ != 0 ? concat("block ", block_) : ""; }

 private:
  /// A call that works in place would otherwise run on its own results.
  double trial() {
    if (workload_.reads_output()) workload_.reset_output();
    return run();
  }

  void tune() {
    check(TILEBLAS_NVIDIA(cublasXtSetPinningMemMode)(handle_.get(), CUBLASXT_PINNING_ENABLED));
    const Call& call = workload_.call();
    double fastest = std::numeric_limits<double>::infinity();
    for (const int block : {16384, 8192, 4096, 2048, 1024}) {
      if (block > 1024 && block / 2 >= std::max({call.c.rows, call.c.cols, call.depth()})) continue;
      check(TILEBLAS_NVIDIA(cublasXtSetBlockDim)(handle_.get(), block));
      const double seconds = std::min(trial(), trial());
      if (seconds > 1.25 * fastest) break;  // Smaller blocks only move more data.
      if (seconds < fastest) {
        fastest = seconds;
        block_ = block;
      }
    }
    check(TILEBLAS_NVIDIA(cublasXtSetBlockDim)(handle_.get(), block_));
  }

  Workload& workload_;
  std::unique_ptr<cublasXtContext, Releaser<TILEBLAS_NVIDIA(cublasXtDestroy)>> handle_;
  int block_ = 0;
};

/// One cuBLAS call on operands that are on the card already. No copy is timed.
class ResidentPeer final : public Peer {
 public:
  explicit ResidentPeer(Workload& workload)
      : workload_(workload), host_(workload.call()), a_(host_.a), c_(host_.c) {
    cublasHandle_t handle = nullptr;
    check(TILEBLAS_NVIDIA(cublasCreate)(&handle));
    handle_.reset(handle);
    a_.load(host_.a);
    if (host_.b != host_.a && host_.b != host_.c) b_.emplace(host_.b).load(host_.b);
  }

  double run() override {
    prepare_output();
    const double seconds = multiply();
    c_.store(host_.c);
    return seconds;
  }

  // A card that has rested is faster for a moment than it can be throughout a long call.
  std::optional<double> run_sustained() override {
    if (workload_.reads_output()) return std::nullopt;  // The results could not be checked.
    prepare_output();
    double seconds = 0;
    int calls = 0;
    for (; seconds < 2; ++calls) seconds += multiply();
    c_.store(host_.c);
    return seconds / calls;
  }

 private:
  void prepare_output() {
    if (workload_.reads_output()) {
      c_.load(host_.c);
    } else {
      check(cudaMemset(c_.view().data, 0xff, c_.view().value_bytes()));  // NaNs
    }
    check(cudaDeviceSynchronize());
  }

  double multiply() {
    return seconds_for([this] {
      const DeviceCopy& b = b_ ? *b_ : host_.b == host_.a ? a_ : c_;
      check(cuda::call_routine(TILEBLAS_FAMILIES(cublas), handle_.get(),
                               {host_.kernel, a_.view(), b.view(), c_.view()}));
      check(cudaDeviceSynchronize());
    });
  }

  Workload& workload_;
  const Call& host_;
  DeviceCopy a_;
  std::optional<DeviceCopy> b_;
  DeviceCopy c_;
  std::unique_ptr<cublasContext, Releaser<TILEBLAS_NVIDIA(cublasDestroy)>> handle_;
};

}  // namespace

Pins pin_operands(const Call& call) {
  Pins pins;
  const auto pin = [&](ConstMatrix operand) {
    void* const memory = const_cast<std::byte*>(operand.data);
    check(cudaHostRegister(memory, operand.value_bytes(), cudaHostRegisterDefault));
    pins.emplace_back(memory, Releaser<cudaHostUnregister>());
  };
  pin(call.a);
  pin(call.c);
  if (call.b != call.a && call.b != call.c) pin(call.b);
  return pins;
}

std::optional<std::string> find_gpu() {
  cudaDeviceProp properties{};
  if (cudaGetDeviceProperties(&properties, 0) != cudaSuccess) return std::nullopt;
  if (const Status status = cuda::load_cublas(programs_cublas()).status; !status.ok()) {
    std::cerr << status.cause << '\n';
    return std::nullopt;
  }
  return properties.name;
}

std::unique_ptr<Peer> make_cuda_peer(PeerKind kind, Workload& workload) {
  if (kind == PeerKind::resident) return std::make_unique<ResidentPeer>(workload);
  return std::make_unique<XtPeer>(workload, kind == PeerKind::xt_tuned);
}

}  // namespace tileblas::bench
