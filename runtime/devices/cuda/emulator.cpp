#include "runtime/devices/cuda/emulator.hpp"

#include <algorithm>

#include "runtime/devices/cuda/emulation_kernels.hpp"

namespace tileblas::cuda {
namespace {

/// What NVIDIA advises for an H100.
constexpr std::size_t workspace_bytes = std::size_t{32} << 20;

/// cuBLASLt's first choice of INT8 kernel is often a quarter slower than one of its next three. All
/// give the same integers, so those for a large product are timed.
constexpr std::size_t most_candidates = 4;
constexpr Index least_products_to_time = Index{1} << 36;

constexpr std::size_t most_shapes = 1024;

}  // namespace

template <auto destroy>
struct Destroyer {
  void operator()(auto* descriptor) const noexcept { static_cast<void>(destroy(descriptor)); }
};
using Description = std::unique_ptr<cublasLtMatmulDescOpaque_t,
                                    Destroyer<TILEBLAS_NVIDIA(cublasLtMatmulDescDestroy)>>;
using Layout = std::unique_ptr<cublasLtMatrixLayoutOpaque_t,
                               Destroyer<TILEBLAS_NVIDIA(cublasLtMatrixLayoutDestroy)>>;
using Preference = std::unique_ptr<cublasLtMatmulPreferenceOpaque_t,
                                   Destroyer<TILEBLAS_NVIDIA(cublasLtMatmulPreferenceDestroy)>>;

namespace {

void set(auto setter, const auto& descriptor, auto attribute, auto value) {
  check(setter(descriptor.get(), attribute, &value, sizeof value), "setting a cuBLASLt attribute");
}

/// The tensor cores take INT8 only with a transposed and b not.
Description make_description() {
  cublasLtMatmulDesc_t raw = nullptr;
  check(TILEBLAS_NVIDIA(cublasLtMatmulDescCreate)(&raw, CUBLAS_COMPUTE_32I, CUDA_R_32I),
        "cublasLtMatmulDescCreate");
  Description description(raw);
  set(TILEBLAS_NVIDIA(cublasLtMatmulDescSetAttribute), description, CUBLASLT_MATMUL_DESC_TRANSA,
      CUBLAS_OP_T);
  return description;
}

Layout make_layout(cudaDataType type, Index rows, Index cols, std::int32_t count, Index stride) {
  cublasLtMatrixLayout_t raw = nullptr;
  check(TILEBLAS_NVIDIA(cublasLtMatrixLayoutCreate)(&raw, type, rows, cols, rows),
        "cublasLtMatrixLayoutCreate");
  Layout layout(raw);
  set(TILEBLAS_NVIDIA(cublasLtMatrixLayoutSetAttribute), layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
      count);
  set(TILEBLAS_NVIDIA(cublasLtMatrixLayoutSetAttribute), layout,
      CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, stride);
  return layout;
}

Preference make_preference() {
  cublasLtMatmulPreference_t raw = nullptr;
  check(TILEBLAS_NVIDIA(cublasLtMatmulPreferenceCreate)(&raw), "cublasLtMatmulPreferenceCreate");
  Preference preference(raw);
  set(TILEBLAS_NVIDIA(cublasLtMatmulPreferenceSetAttribute), preference,
      CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
  return preference;
}

std::int32_t attribute_of(const cublasLtMatmulAlgo_t& algorithm,
                          cublasLtMatmulAlgoConfigAttributes_t which) {
  std::int32_t value = 0;
  std::size_t written = 0;
  check(TILEBLAS_NVIDIA(cublasLtMatmulAlgoConfigGetAttribute)(&algorithm, which, &value,
                                                              sizeof value, &written),
        "cublasLtMatmulAlgoConfigGetAttribute");
  return value;
}

/// Algorithm 66 has given wrong sums where it splits the depth (NVIDIA's bug 6580689), and from
/// Blackwell on, beside other kernels (5807900). A trial could miss the second.
bool is_known_to_fail(const cublasLtMatmulAlgo_t& algorithm, const Context& context) {
  if (attribute_of(algorithm, CUBLASLT_ALGO_CONFIG_ID) != 66) return false;
  int generation = 0;
  check(cudaDeviceGetAttribute(&generation, cudaDevAttrComputeCapabilityMajor, context.ordinal()),
        "cudaDeviceGetAttribute");
  const std::int32_t splits = attribute_of(algorithm, CUBLASLT_ALGO_CONFIG_SPLITK_NUM);
  return generation >= 10 || (splits != 0 && splits != 1);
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
  Layout a = make_layout(CUDA_R_8I, product.depth, product.m, product.count, product.a_stride);
  Layout b = make_layout(CUDA_R_8I, product.depth, product.n, product.count, product.b_stride);
  Layout c = make_layout(CUDA_R_32I, product.m, product.n, product.count, product.m* product.n);
};

Emulator::Emulator(const Context& context, cudaStream_t stream, IntegerKernels& known)
    : context_(context), stream_(stream), known_(known) {
  cublasLtHandle_t raw = nullptr;
  check(TILEBLAS_NVIDIA(cublasLtCreate)(&raw), "cublasLtCreate");
  handle_ = {raw, {&context}};
}

void Emulator::run(emulation::Phase phase, const emulation::Args& args) const {
  check(queue_phase(stream_, phase, args), "an emulation kernel");
}

bool Emulator::can_run(const Launch& launch, const EmulationMemory& memory) {
  const Operation operation = launch.kernel.operation;
  if (operation == Operation::pack) return true;
  const emulation::Args args = emulation::args_of(launch, memory);
  return algorithm_for(product_of_residues(args, launch.kernel, 0)) &&
         (operation != Operation::guard || algorithm_for(product_of_magnitudes(args)));
}

void Emulator::multiply(const emulation::IntegerProduct& product) {
  const std::optional<Algorithm> algorithm = algorithm_for(product);
  if (!algorithm || !queue(Matmul(product), *algorithm))
    check(CUBLAS_STATUS_NOT_SUPPORTED, "cublasLtMatmul");
}

std::optional<Emulator::Algorithm> Emulator::algorithm_for(
    const emulation::IntegerProduct& product) {
  const std::tuple<Index, Index, Index, int> shape(product.m, product.n, product.depth,
                                                   product.count);
  const std::scoped_lock lock(known_.mutex);
  if (!known_.by_shape.contains(shape)) {
    if (known_.by_shape.size() == most_shapes) known_.by_shape.clear();
    known_.by_shape.emplace(shape, choose_for(Matmul(product)));
  }
  return known_.by_shape.at(shape);
}

bool Emulator::has_integer_kernels() const {
  return !candidates_for(Matmul({.m = 32, .n = 32, .depth = 32, .count = 2})).empty();
}

std::vector<Emulator::Algorithm> Emulator::candidates_for(const Matmul& matmul) const {
  constexpr int wanted = 4 * most_candidates;
  std::vector<Algorithm> found(wanted);
  int count = 0;
  const cublasStatus_t status = TILEBLAS_NVIDIA(cublasLtMatmulAlgoGetHeuristic)(
      handle_.get(), matmul.description.get(), matmul.a.get(), matmul.b.get(), matmul.c.get(),
      matmul.c.get(), make_preference().get(), wanted, found.data(), &count);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
  check(status, "cublasLtMatmulAlgoGetHeuristic");
  found.resize(count);
  std::erase_if(found, [this](const Algorithm& one) {
    return one.state != CUBLAS_STATUS_SUCCESS || is_known_to_fail(one.algo, context_);
  });
  found.resize(std::min(found.size(), most_candidates));
  return found;
}

std::optional<Emulator::Algorithm> Emulator::choose_for(const Matmul& matmul) {
  const emulation::IntegerProduct& product = matmul.product;
  std::vector<Algorithm> found = candidates_for(matmul);
  if (product.m * product.n * product.depth * product.count >= least_products_to_time) {
    // The first round loads the kernels, and lets the other lanes run dry.
    std::multimap<float, Algorithm> by_time;
    for (int round = 0; round < 2; ++round) {
      by_time.clear();
      for (const Algorithm& one : found) {
        if (const auto time = milliseconds_for(matmul, one)) by_time.emplace(*time, one);
      }
    }
    found.clear();
    for (const auto& [time, one] : by_time) found.push_back(one);
  }
  for (const Algorithm& one : found) {
    if (queue(matmul, one) && gives_right_sums(product, one)) return one;
  }
  return std::nullopt;
}

std::optional<float> Emulator::milliseconds_for(const Matmul& matmul, const Algorithm& algorithm) {
  const Event start = record_event(context_, stream_);
  if (!queue(matmul, algorithm)) return std::nullopt;
  const Event end = record_event(context_, stream_);
  wait_for(end);
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "cudaEventElapsedTime");
  return milliseconds;
}

// The call's own data could hide a fault behind their zeros, so the trial has random ones.
bool Emulator::gives_right_sums(const emulation::IntegerProduct& shape,
                                const Algorithm& algorithm) {
  using emulation::ProductTrial, emulation::TrialPhase;
  if (const Index bytes = ProductTrial::bytes_for(shape); bytes > known_.trial_bytes) {
    known_.trial_memory.reset();
    known_.trial_bytes = 0;
    known_.trial_memory = allocate_on_device(context_, bytes);
    known_.trial_bytes = bytes;
  }
  auto& result = known_.trial_result;
  if (!result) {
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, sizeof *result, cudaHostAllocDefault), "cudaHostAlloc");
    result = {static_cast<emulation::Uint64*>(memory), {&context_}};
  }
  const ProductTrial trial = ProductTrial::of(shape, known_.trial_memory.get());
  check(queue_trial(stream_, TrialPhase::fill, trial), "an emulation kernel");
  if (!queue(Matmul(trial.product), algorithm)) return false;
  check(queue_trial(stream_, TrialPhase::compare, trial), "an emulation kernel");
  check(cudaMemcpyAsync(result.get(), trial.difference, sizeof *result, cudaMemcpyDeviceToHost,
                        stream_),
        "cudaMemcpyAsync");
  wait_for(record_event(context_, stream_));
  return *result == 0;
}

void Emulator::wait_for(const Event& event) const {
  context_.wait("cudaEventQuery", [&] { return cudaEventQuery(event.get()); });
}

bool Emulator::queue(const Matmul& matmul, const Algorithm& algorithm) {
  if (algorithm.workspaceSize > 0 && !workspace_)
    workspace_ = allocate_on_device(context_, workspace_bytes);
  constexpr std::int32_t one = 1;
  constexpr std::int32_t zero = 0;
  const emulation::IntegerProduct& product = matmul.product;
  const cublasStatus_t status = TILEBLAS_NVIDIA(cublasLtMatmul)(
      handle_.get(), matmul.description.get(), &one, product.a, matmul.a.get(), product.b,
      matmul.b.get(), &zero, product.c, matmul.c.get(), product.c, matmul.c.get(), &algorithm.algo,
      workspace_.get(), workspace_ ? workspace_bytes : 0, stream_);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
  check(status, "cublasLtMatmul");
  return true;
}

}  // namespace tileblas::cuda
