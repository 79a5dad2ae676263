#include "runtime/devices/cuda/emulator.hpp"

#include <algorithm>

#include "runtime/devices/cuda/emulation_kernels.hpp"

namespace tileblas::cuda {
namespace {

/// What NVIDIA advises for an H100.
constexpr std::size_t workspace_bytes = std::size_t{32} << 20;

/// cuBLASLt's first choice of INT8 kernel is often a quarter slower than one of its next three. All
/// give the same integers, so those for a large product are timed.
constexpr int candidates = 4;
constexpr Index least_products_to_time = Index{1} << 36;

constexpr std::size_t most_shapes = 1024;

template <auto destroy>
struct Destroyer {
  void operator()(auto* descriptor) const noexcept { static_cast<void>(destroy(descriptor)); }
};
using Description =
    std::unique_ptr<cublasLtMatmulDescOpaque_t, Destroyer<cublasLtMatmulDescDestroy>>;
using Layout =
    std::unique_ptr<cublasLtMatrixLayoutOpaque_t, Destroyer<cublasLtMatrixLayoutDestroy>>;
using Preference =
    std::unique_ptr<cublasLtMatmulPreferenceOpaque_t, Destroyer<cublasLtMatmulPreferenceDestroy>>;

void set(auto setter, const auto& descriptor, auto attribute, auto value) {
  check(setter(descriptor.get(), attribute, &value, sizeof value), "setting a cuBLASLt attribute");
}

/// The tensor cores take INT8 only with a transposed and b not.
Description make_description() {
  cublasLtMatmulDesc_t raw = nullptr;
  check(cublasLtMatmulDescCreate(&raw, CUBLAS_COMPUTE_32I, CUDA_R_32I), "cublasLtMatmulDescCreate");
  Description description(raw);
  set(cublasLtMatmulDescSetAttribute, description, CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  return description;
}

Layout make_layout(cudaDataType type, Index rows, Index cols, std::int32_t count) {
  cublasLtMatrixLayout_t raw = nullptr;
  check(cublasLtMatrixLayoutCreate(&raw, type, rows, cols, rows), "cublasLtMatrixLayoutCreate");
  Layout layout(raw);
  set(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, count);
  set(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
      rows * cols);
  return layout;
}

Preference make_preference() {
  cublasLtMatmulPreference_t raw = nullptr;
  check(cublasLtMatmulPreferenceCreate(&raw), "cublasLtMatmulPreferenceCreate");
  Preference preference(raw);
  set(cublasLtMatmulPreferenceSetAttribute, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
      workspace_bytes);
  return preference;
}

Event record_event(const Context& context, cudaStream_t stream) {
  cudaEvent_t raw = nullptr;
  check(cudaEventCreateWithFlags(&raw, cudaEventDefault), "cudaEventCreateWithFlags");
  Event event(raw, {&context});
  check(cudaEventRecord(raw, stream), "cudaEventRecord");
  return event;
}

}  // namespace

/// An integer product as cuBLASLt wants it described.
class Emulator::Matmul {
 public:
  explicit Matmul(const emulation::IntegerProduct& of) : product(of) {}

  emulation::IntegerProduct product;
  Description description = make_description();
  Layout a = make_layout(CUDA_R_8I, product.depth, product.m, product.count);
  Layout b = make_layout(CUDA_R_8I, product.depth, product.n, product.count);
  Layout c = make_layout(CUDA_R_32I, product.m, product.n, product.count);
};

Emulator::Emulator(const Context& context, cudaStream_t stream, IntegerKernels& known)
    : context_(context), stream_(stream), known_(known) {
  cublasLtHandle_t raw = nullptr;
  check(cublasLtCreate(&raw), "cublasLtCreate");
  handle_ = {raw, {&context}};
}

void Emulator::run(emulation::Stage stage, const emulation::Job& job) const {
  check(queue_stage(stream_, stage, job), "an emulation kernel");
}

void Emulator::multiply(const emulation::IntegerProduct& product) {
  const Matmul matmul(product);
  const std::tuple shape(product.m, product.n, product.depth, product.count);
  const std::scoped_lock lock(known_.mutex);
  if (!known_.by_shape.contains(shape)) {
    if (known_.by_shape.size() == most_shapes) known_.by_shape.clear();
    known_.by_shape.emplace(shape, fastest_for(matmul));
  }
  queue(matmul, known_.by_shape.at(shape));
}

bool Emulator::has_integer_kernels() const {
  return !candidates_for(Matmul({.m = 32, .n = 32, .depth = 32, .count = 2})).empty();
}

std::vector<Emulator::Algorithm> Emulator::candidates_for(const Matmul& matmul) const {
  std::vector<Algorithm> found(candidates);
  int count = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handle_.get(), matmul.description.get(), matmul.a.get(), matmul.b.get(), matmul.c.get(),
      matmul.c.get(), make_preference().get(), candidates, found.data(), &count);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
  check(status, "cublasLtMatmulAlgoGetHeuristic");
  found.resize(count);
  std::erase_if(found, [](const Algorithm& one) { return one.state != CUBLAS_STATUS_SUCCESS; });
  return found;
}

Emulator::Algorithm Emulator::fastest_for(const Matmul& matmul) {
  const std::vector<Algorithm> found = candidates_for(matmul);
  if (found.empty()) check(CUBLAS_STATUS_NOT_SUPPORTED, "cublasLtMatmulAlgoGetHeuristic");
  const emulation::IntegerProduct& product = matmul.product;
  if (product.m * product.n * product.depth * product.count < least_products_to_time)
    return found[0];

  // The first round loads the kernels, and lets the other lanes run dry.
  std::vector<float> times(found.size());
  for (std::size_t turn = 0; turn < 2 * found.size(); ++turn)
    times[turn % found.size()] = milliseconds_for(matmul, found[turn % found.size()]);
  return found[std::ranges::min_element(times) - times.begin()];
}

float Emulator::milliseconds_for(const Matmul& matmul, const Algorithm& algorithm) {
  const Event start = record_event(context_, stream_);
  queue(matmul, algorithm);
  const Event end = record_event(context_, stream_);
  context_.wait("cudaEventQuery", [&] { return cudaEventQuery(end.get()); });
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "cudaEventElapsedTime");
  return milliseconds;
}

void Emulator::queue(const Matmul& matmul, const Algorithm& algorithm) {
  if (algorithm.workspaceSize > 0 && !workspace_)
    workspace_ = allocate_on_device(context_, workspace_bytes);
  constexpr std::int32_t one = 1;
  constexpr std::int32_t zero = 0;
  const emulation::IntegerProduct& product = matmul.product;
  check(cublasLtMatmul(handle_.get(), matmul.description.get(), &one, product.a, matmul.a.get(),
                       product.b, matmul.b.get(), &zero, product.c, matmul.c.get(), product.c,
                       matmul.c.get(), &algorithm.algo, workspace_.get(),
                       workspace_ ? workspace_bytes : 0, stream_),
        "cublasLtMatmul");
}

}  // namespace tileblas::cuda
