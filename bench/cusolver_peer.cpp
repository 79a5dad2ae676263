// cuSOLVER on operands that are on the card already. No copy or allocation is timed.
#include <cusolverDn.h>

#include "bench/cuda_check.hpp"
#include "bench/peer.hpp"
#include "runtime/devices/cuda/cublas_call.hpp"
#include "runtime/tile_layout.hpp"

#define FAMILY(name) TILEBLAS_FAMILY(cusolverDn, name, name)

namespace tileblas::bench {
namespace {

using bench::check;
using cuda::type_of;
using namespace lapack;

void check(cusolverStatus_t status) {
  if (status != CUSOLVER_STATUS_SUCCESS)
    throw std::runtime_error(concat("cuSOLVER's error ", static_cast<int>(status)));
}

using Handle = std::unique_ptr<cusolverDnContext, Releaser<TILEBLAS_NVIDIA(cusolverDnDestroy)>>;

Handle make_handle() {
  if (const char* obstacle = cuda::load_cusolver()) throw std::runtime_error(obstacle);
  cusolverDnHandle_t handle = nullptr;
  check(TILEBLAS_NVIDIA(cusolverDnCreate)(&handle));
  return Handle(handle);
}

DeviceCopy device_workspace(std::size_t bytes) {
  return DeviceCopy({nullptr, Precision::s, static_cast<Index>(bytes / 4 + 1), 1});
}

Matrix as_matrix(Integers info) { return as_column({static_cast<Note*>(info.data), 1}); }

double timed(auto queue_work) {
  check(cudaDeviceSynchronize());
  return seconds_for([&] {
    queue_work();
    check(cudaDeviceSynchronize());
  });
}

class CusolverPeer final : public Peer {
 public:
  explicit CusolverPeer(const lapack::Call& host)
      : host_(host), a_(host.a), b_(host.b), info_(as_matrix(host.info)) {}

  double run() override {
    a_.load(host_.a);
    b_.load(host_.b);
    const double seconds = host_.driver().triangles == 2 ? run_lu() : run_cholesky();
    a_.store(host_.a);
    b_.store(host_.b);
    info_.store(as_matrix(host_.info));
    return seconds;
  }

 private:
  /// The 64-bit interface, which alone takes large matrices.
  double run_lu() {
    const Matrix a = a_.view(), b = b_.view();
    const cudaDataType type = type_of(a);
    std::size_t device_bytes = 0, host_bytes = 0;
    check(TILEBLAS_NVIDIA(cusolverDnXgetrf_bufferSize)(handle_.get(), nullptr, a.rows, a.cols, type,
                                                       a.data, a.ld, type, &device_bytes,
                                                       &host_bytes));
    const DeviceCopy workspace = device_workspace(device_bytes);
    std::vector<std::byte> host_workspace(host_bytes);

    std::vector<std::int64_t> wide(a.rows);
    for (Index i = 0; i < a.rows; ++i) wide[i] = host_.pivots[i];
    const Matrix wide_on_host{reinterpret_cast<std::byte*>(wide.data()), Precision::d, a.rows, 1,
                              a.rows};
    DeviceCopy pivots(wide_on_host);
    pivots.load(wide_on_host);
    auto* const ipiv = reinterpret_cast<std::int64_t*>(pivots.view().data);
    const double seconds = timed([&] {
      if (factors(host_.routine)) {
        check(TILEBLAS_NVIDIA(cusolverDnXgetrf)(
            handle_.get(), nullptr, a.rows, a.cols, type, a.data, a.ld, ipiv, type,
            workspace.view().data, device_bytes, host_workspace.data(), host_bytes, info()));
      }
      if (b.cols > 0) {
        check(TILEBLAS_NVIDIA(cusolverDnXgetrs)(handle_.get(), nullptr, CUBLAS_OP_N, a.rows, b.cols,
                                                type, a.data, a.ld, ipiv, type, b.data, b.ld,
                                                info()));
      }
    });
    pivots.store(wide_on_host);
    for (Index i = 0; i < a.rows; ++i) host_.pivots.set(i, wide[i]);
    return seconds;
  }

  double run_cholesky() {
    const Matrix a = a_.view(), b = b_.view();
    const auto call = [&](const auto& family, auto... arguments) {
      check(
          cuda::call_family(family, a.precision, handle_.get(), host_.uplo, a.rows, arguments...));
    };
    const bool inverts = host_.routine == &potri;
    int size = 0;
    inverts ? call(FAMILY(potri_bufferSize), a.data, a.ld, &size)
            : call(FAMILY(potrf_bufferSize), a.data, a.ld, &size);
    const DeviceCopy workspace({nullptr, a.precision, size + 1, 1});
    return timed([&] {
      if (inverts) call(FAMILY(potri), a.data, a.ld, workspace.view().data, size, info());
      if (factors(host_.routine))
        call(FAMILY(potrf), a.data, a.ld, workspace.view().data, size, info());
      if (b.cols > 0) call(FAMILY(potrs), b.cols, a.data, a.ld, b.data, b.ld, info());
    });
  }

  int* info() const { return reinterpret_cast<int*>(info_.view().data); }

  const lapack::Call& host_;
  DeviceCopy a_;
  DeviceCopy b_;
  DeviceCopy info_;
  Handle handle_ = make_handle();
};

class DecompositionPeer final : public Peer {
 public:
  explicit DecompositionPeer(const DecompositionWorkload& workload)
      : host_(workload.call()), a_(host_.a), values_(host_.values), info_(as_matrix(host_.info)) {}

  double run() override {
    a_.load(host_.a);
    const Matrix a = a_.view(), values = values_.view();
    const double seconds =
        host_.routine == &geqrf
            ? time(TILEBLAS_NVIDIA(cusolverDnXgeqrf_bufferSize), TILEBLAS_NVIDIA(cusolverDnXgeqrf),
                   a.rows, a.cols, type_of(a), a.data, a.ld, type_of(a), values.data)
            : time(TILEBLAS_NVIDIA(cusolverDnXsyevd_bufferSize), TILEBLAS_NVIDIA(cusolverDnXsyevd),
                   CUSOLVER_EIG_MODE_VECTOR, host_.uplo, a.rows, type_of(a), a.data, a.ld,
                   type_of(values), values.data);
    a_.store(host_.a);
    values_.store(host_.values);
    info_.store(as_matrix(host_.info));
    return seconds;
  }

 private:
  double time(auto size, auto routine, auto... operands) {
    const auto call = [&](auto function, auto... last) {
      check(cuda::call_function(function, handle_.get(), cusolverDnParams_t{}, operands...,
                                type_of(host_.a), last...));
    };
    std::size_t device_bytes = 0, host_bytes = 0;
    call(size, &device_bytes, &host_bytes);
    const DeviceCopy workspace = device_workspace(device_bytes);
    std::vector<std::byte> on_host(host_bytes);
    return timed([&] {
      call(routine, workspace.view().data, device_bytes, on_host.data(), host_bytes,
           info_.view().data);
    });
  }

  const lapack::Call& host_;
  DeviceCopy a_;
  DeviceCopy values_;
  DeviceCopy info_;
  Handle handle_ = make_handle();
};

}  // namespace

std::unique_ptr<Peer> make_cusolver_peer(Trial& workload) {
  if (const auto* decomposition = dynamic_cast<DecompositionWorkload*>(&workload))
    return std::make_unique<DecompositionPeer>(*decomposition);
  return std::make_unique<CusolverPeer>(dynamic_cast<SolverWorkload&>(workload).call());
}

}  // namespace tileblas::bench
