#include "runtime/devices/cuda/solver.hpp"

#include <algorithm>
#include <limits>

#include "runtime/devices/cuda/cublas_call.hpp"
#include "runtime/tile_layout.hpp"

namespace tileblas::cuda {
namespace {

using cusolver::functions;

void check(cusolverStatus_t status, const char* operation) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  check_for_sticky_error(operation);
  if (status == CUSOLVER_STATUS_ALLOC_FAILED)
    throw Error{{Fault::out_of_memory, operation, "out of memory"}};
  throw Error{{Fault::recoverable, operation, "cuSOLVER reports an error"}};
}

/// Whether a matrix, and a workspace that is somewhat wider, can be counted in 32 bits.
bool fits_32_bits(ConstMatrix x) {
  constexpr Index margin = 512;
  return x.data == nullptr || (x.ld + margin) * (x.cols + margin) < std::numeric_limits<int>::max();
}

}  // namespace

/// The calls of cuSOLVER that make one kernel. Without a lane they run nothing, and only measure
/// their workspace.
class Solver::Calls {
 public:
  Calls(Solver& solver, const Launch& launch, std::byte* workspace = nullptr, Lane* lane = nullptr)
      : solver_(solver), launch_(launch), workspace_(workspace), lane_(lane) {}

  /// The bytes of workspace that it takes, or nothing if it is refused.
  std::optional<Index> make() {
    const Kernel& kernel = launch_.kernel;
    const ConstMatrix& a = launch_.a;
    const Matrix &c = launch_.c, &values = launch_.values;
    switch (solver_kernel_of(kernel.operation).value()) {
      case SolverKernel::potrf: potrf(); break;
      case SolverKernel::geqrf:
        call_64(functions().geqrf, "cusolverDnXgeqrf",
                std::tuple(c.rows, c.cols, type_of(c), c.data, c.ld, type_of(c), values.data));
        break;
      case SolverKernel::ormqr:
        call_32(functions().ormqr, "cusolverDnOrmqr", kernel.side, kernel.op_a, c.rows, c.cols,
                values.rows, a.data, a.ld, values.data, c.data, c.ld);
        break;
      case SolverKernel::syevd:
        call_64(functions().syevd, "cusolverDnXsyevd",
                std::tuple(CUSOLVER_EIG_MODE_VECTOR, kernel.uplo, c.rows, type_of(c), c.data, c.ld,
                           type_of(values), values.data));
        break;
      case SolverKernel::gesdd: svd(); break;
      case SolverKernel::geev: geev(); break;
      case SolverKernel::sytrf:
        call_32_sized_by(std::tuple(c.rows, c.data, c.ld), functions().sytrf, "cusolverDnSytrf",
                         kernel.uplo, c.rows, c.data, c.ld, values.data);
    }
    return is_refused_ ? std::nullopt : std::optional(taken_ + most_asked_);
  }

 private:
  // cuSOLVER is twice as fast in the lower triangle, so an upper one is factored as its adjoint.
  void potrf() {
    const Matrix& c = launch_.c;
    const bool is_upper = launch_.kernel.uplo == Uplo::upper;
    const Matrix lower = is_upper ? take(c) : c;
    if (is_upper) copy(Operation::transpose, c, lower);
    call_32(functions().potrf, "cusolverDnPotrf", Uplo::lower, c.rows, lower.data, lower.ld);
    if (is_upper) copy(Operation::transpose, lower, c);
  }

  // The polar method is several times as fast as QR iteration. But it perturbs a matrix that is
  // singular to working precision, by far more than LAPACK's tests allow, or gives up on it.
  void svd() {
    const Matrix &u = launch_.c, &values = launch_.values, &vt = launch_.right_vectors;
    const Matrix a = take(launch_.a);
    const Matrix v = take(vt);
    const auto operands = [&](auto left_job, auto right_job, Matrix right) {
      return std::tuple(left_job, right_job, a.rows, a.cols, type_of(a), a.data, a.ld,
                        type_of(values), values.data, type_of(u), u.data, u.ld, type_of(right),
                        right.data, right.ld);
    };
    double perturbation = 0;
    copy(Operation::copy, launch_.a, a);
    const cusolverStatus_t status =
        try_64(functions().gesvdp, "cusolverDnXgesvdp",
               operands(CUSOLVER_EIG_MODE_VECTOR, /*thin*/ 1, v), &perturbation);
    if (status == CUSOLVER_STATUS_ALLOC_FAILED) check(status, "cusolverDnXgesvdp");
    if (status != CUSOLVER_STATUS_SUCCESS) {
      check_for_sticky_error("cusolverDnXgesvdp");
    } else if (lane_ != nullptr && perturbation == 0) {
      return copy(Operation::transpose, v, vt);
    }
    copy(Operation::copy, launch_.a, a);
    call_64(functions().gesvd, "cusolverDnXgesvd", operands('S', 'S', vt));
  }

  void geev() {
    const Matrix &a = launch_.c, &values = launch_.values, &vectors = launch_.right_vectors;
    is_refused_ |= functions().geev.run == nullptr;
    if (is_refused_) return;
    call_64(functions().geev, "cusolverDnXgeev",
            std::tuple(CUSOLVER_EIG_MODE_NOVECTOR, CUSOLVER_EIG_MODE_VECTOR, a.rows, type_of(a),
                       a.data, a.ld, type_of(a), values.data, type_of(a),
                       static_cast<void*>(nullptr), 1, type_of(a), vectors.data, vectors.ld));
  }

  void call_32(const auto& routine, const char* name, auto... operands) {
    call_32_sized_by(std::tuple(operands...), routine, name, operands...);
  }

  void call_32_sized_by(auto sizes, const auto& routine, const char* name, auto... operands) {
    is_refused_ |= !fits_32_bits(launch_.a) || !fits_32_bits(launch_.c);
    const Precision precision = launch_.c.precision;
    int elements = 0;
    const auto ask = [&](auto... each) {
      return call_family(routine.size, precision, handle(), each..., &elements);
    };
    measure(std::apply(ask, sizes), name);
    if (!claim(elements * element_bytes(precision))) return;
    check(call_family(routine.run, precision, handle(), operands..., rest(), elements,
                      launch_.notes.data()),
          name);
  }

  void call_64(const auto& routine, const char* name, auto operands) {
    check(try_64(routine, name, operands), name);
  }

  cusolverStatus_t try_64(const auto& routine, const char* name, auto operands,
                          auto... more_results) {
    const auto call = [&](auto function, auto... last) {
      const auto with_operands = [&](auto... each) {
        return call_function(function, handle(), cusolverDnParams_t{}, each..., type_of(launch_.c),
                             last...);
      };
      return std::apply(with_operands, operands);
    };
    std::size_t on_device = 0, on_host = 0;
    measure(call(routine.size, &on_device, &on_host), name);
    if (!claim(static_cast<Index>(on_device))) return CUSOLVER_STATUS_SUCCESS;
    return call(routine.run, rest(), on_device, solver_.host_workspace(on_host), on_host,
                launch_.notes.data(), more_results...);
  }

  void measure(cusolverStatus_t status, const char* name) {
    const bool is_too_large =
        status == CUSOLVER_STATUS_INVALID_VALUE || status == CUSOLVER_STATUS_NOT_SUPPORTED;
    if (!is_too_large || lane_ != nullptr) return check(status, name);
    is_refused_ = true;
  }

  /// Gives a routine the rest of the workspace. Returns whether it is to run.
  bool claim(Index bytes) {
    most_asked_ = std::max(most_asked_, bytes);
    return lane_ != nullptr;
  }

  /// A matrix of that shape in the workspace.
  Matrix take(ConstMatrix shape) {
    const Matrix matrix = device_layout(shape, lane_ != nullptr ? rest() : launch_.c.data);
    taken_ += device_bytes(shape);
    return matrix;
  }

  void copy(Operation operation, ConstMatrix from, Matrix to) const {
    if (lane_ != nullptr)
      lane_->run({.kernel = {.operation = operation, .op_b = Op::adjoint}, .b = from, .c = to});
  }

  std::byte* rest() const { return workspace_ + taken_; }
  cusolverDnHandle_t handle() const { return solver_.handle_.get(); }

  Solver& solver_;
  const Launch& launch_;
  std::byte* workspace_;
  Lane* lane_;
  Index taken_ = 0;
  Index most_asked_ = 0;
  bool is_refused_ = false;
};

Solver::Solver(const Context& context, cudaStream_t stream) : context_(context) {
  cusolverDnHandle_t raw = nullptr;
  check(functions().create(&raw), "cusolverDnCreate");
  handle_ = {raw, {&context}};
  check(functions().set_stream(raw, stream), "cusolverDnSetStream");
}

void Solver::destroy(cusolverDnHandle_t handle) { functions().destroy(handle); }

std::optional<Index> Solver::workspace_bytes(const Launch& launch) {
  return Calls(*this, launch).make();
}

void Solver::run(const Launch& launch, std::byte* workspace, Lane& lane) {
  if (workspace == nullptr) {
    const std::optional<Index> bytes = workspace_bytes(launch);
    if (!bytes) check(CUSOLVER_STATUS_INVALID_VALUE, "sizing a panel");
    workspace = own_workspace(bytes.value_or(0));
  }
  Calls(*this, launch, workspace, &lane).make();
}

// A call's first panel is its largest, so this seldom has to wait for the stream.
std::byte* Solver::own_workspace(Index bytes) {
  if (bytes > workspace_bytes_) {
    workspace_.reset();
    workspace_bytes_ = 0;
    workspace_ = allocate_on_device(context_, bytes);
    workspace_bytes_ = bytes;
  }
  return workspace_.get();
}

// Xgeev asks for over twice the size of its matrix. Only the pages that it uses are faulted in.
std::byte* Solver::host_workspace(std::size_t bytes) {
  if (bytes > host_workspace_bytes_) {
    host_workspace_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    host_workspace_bytes_ = bytes;
  }
  return host_workspace_.get();
}

}  // namespace tileblas::cuda
