#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "runtime/devices/cuda/context.hpp"
#include "runtime/devices/cuda/emulator.hpp"
#include "runtime/devices/cuda/fence.hpp"
#include "runtime/devices/cuda/kernels.hpp"
#include "runtime/devices/cuda/module.hpp"
#include "runtime/devices/cuda/pinned_memory.hpp"
#include "runtime/devices/cuda/solver.hpp"

namespace tileblas::cuda {
namespace {

class CudaDevice final : public Device {
 public:
  /// `context` must be current.
  CudaDevice(int ordinal, GpuOptions options, std::shared_ptr<Context> context)
      : context_(std::move(context)), after_loading_(options.after_loading) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties");
    name_ = properties.name;
    for (int queue = 0; queue < std::ssize(streams_); ++queue)
      streams_[queue] = make_stream(*context_, queue == urgent_lane);
    lane(1);  // Every call uses the first two.
    warm_up();
  }

  std::string_view name() const override { return name_; }

  Result<MemoryInfo> memory() override {
    return context_->run([] {
      std::size_t free = 0;
      std::size_t total = 0;
      check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
      return MemoryInfo{static_cast<Index>(total), static_cast<Index>(free)};
    });
  }

  Result<Buffer> allocate(MemoryKind kind, Index bytes) override {
    return context_->run([&] { return make_buffer(kind, bytes); });
  }

  Result<std::unique_ptr<Fence>> make_fence(Timing timing) override {
    return context_->run([&]() -> std::unique_ptr<Fence> {
      return std::make_unique<CudaFence>(*context_, timing == Timing::on ? &clock_ : nullptr);
    });
  }

  Result<bool> connect(Device& source) override {
    return context_->run(
        [&] { return context_->enable_access_to(*static_cast<CudaDevice&>(source).context_); });
  }

  Status copy(Link link, ConstMatrix from, Matrix to, Fence& done) override {
    constexpr std::array kinds{cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost,
                               cudaMemcpyDeviceToDevice};
    const int index = static_cast<int>(link);
    const int queue = compute_lanes + index;
    return enqueue(queue, done, [&] {
      cudaStream_t stream = streams_[queue].get();
      if (to.cols == 1) {
        check(cudaMemcpyAsync(to.data, from.data, to.column_bytes(), kinds[index], stream),
              "cudaMemcpyAsync");
      } else {
        check(cudaMemcpy2DAsync(to.data, to.pitch(), from.data, from.pitch(), to.column_bytes(),
                                to.cols, kinds[index], stream),
              "cudaMemcpy2DAsync");
      }
    });
  }

  Status launch(int number, std::span<const Launch> launches, const Resources& resources,
                Fence& done) override {
    return enqueue(number, done, [&] {
      for (const Launch& launch : launches) {
        context_->allow_for(launch.flops());
        const Operation operation = launch.kernel.operation;
        if (needs_solver(operation)) {
          solve(launch, resources.workspace);
        } else if (is_emulation(operation)) {
          emulate(number, launch, resources.emulation);
        } else {
          lane(number).run(launch);
        }
      }
    });
  }

  Result<const char*> prepare(Feature feature) override {
    if (!has_own_kernels) return {{}, "tileblas was built without nvcc"};
    return context_->run([&]() -> const char* {
      if (feature == Feature::solver) return prepare_solver();
      if (feature == Feature::emulation && !emulator(0).has_integer_kernels())
        return "cuBLASLt has no INT8 kernel for this card";
      return nullptr;
    });
  }

  Result<std::optional<Index>> workspace_bytes(const Launch& launch) override {
    if (!needs_solver(launch.kernel.operation)) return {{}, 0};
    return context_->run([&] { return solver_->workspace_bytes(launch); });
  }

  Result<const char*> obstacle_to_watching(ConstMatrix memory) override {
    return context_->run([&]() -> const char* {
      if (program_may_use_pageable_memory()) return programs_kernels;
      if (has_registered_pages(memory.data, memory.span_bytes()))
        return "an operand is registered with CUDA, so a GPU could write it unseen";
      return nullptr;
    });
  }

  // Errors are of no interest here: a stream that reports one has stopped.
  void drain() override {
    static_cast<void>(context_->run([this] {
      for (const Stream& stream : streams_) {
        static_cast<void>(guarded([&] {
          context_->wait("cudaStreamQuery", [&] { return cudaStreamQuery(stream.get()); });
        }));
      }
    }));
  }

 private:
  template <class QueueWork>
  Status enqueue(int queue, Fence& done, QueueWork queue_work) {
    return context_->run([&] {
      static_cast<CudaFence&>(done).enclose(streams_[queue], stream_mutexes_[queue], queue_work);
    });
  }

  const char* prepare_solver() {
    if (solver_) return nullptr;
    if (const char* obstacle = cusolver::obstacle()) return obstacle;
    solver_.emplace(*context_, streams_[urgent_lane].get());
    static std::once_flag first_time;
    std::call_once(first_time, after_loading_);
    return nullptr;
  }

  /// cuSOLVER may register exit handlers as it first runs each routine.
  void solve(const Launch& launch, std::byte* workspace) {
    solver_->run(launch, workspace, lane(urgent_lane));
    static std::array<std::once_flag, 256> first_time;
    std::call_once(first_time[static_cast<std::uint8_t>(launch.kernel.operation)], after_loading_);
  }

  Emulator& emulator(int number) {
    if (!emulators_[number])
      emulators_[number].emplace(*context_, streams_[number].get(), integer_kernels_);
    return *emulators_[number];
  }

  /// cuBLASLt may register exit handlers at its first integer product, as cuBLAS does.
  void emulate(int number, const Launch& launch, const EmulationMemory& memory) {
    if (emulator(number).can_run(launch, memory)) {
      emulation::run_on(emulator(number), launch, memory);
    } else if (is_guard(launch.kernel.operation)) {
      *memory.verdict = emulation::Verdict::refused;
    } else {
      lane(number).run(launch.as(Operation::gemm));
    }
    static std::once_flag first_product;
    if (launch.kernel.operation == Operation::emulated_gemm)
      std::call_once(first_product, after_loading_);
  }

  Lane& lane(int number) {
    if (!lanes_[number]) lanes_[number].emplace(*context_, streams_[number].get());
    return *lanes_[number];
  }

  Buffer make_buffer(MemoryKind kind, Index bytes) const {
    if (kind == MemoryKind::tiles) return allocate_on_device(*context_, bytes);
    return allocate_pinned(*context_, bytes);
  }

  /// cuBLAS finishes starting, and registers its exit handlers, at its first product. Ours is
  /// registered once the device is open, and must come later so as to run earlier.
  void warm_up() {
    constexpr Index n = 32;
    constexpr Index bytes = 2 * n * n * element_bytes(Precision::d);
    const Buffer scratch = make_buffer(MemoryKind::tiles, bytes);
    const Matrix both{scratch.get(), Precision::d, n, 2 * n, n};
    const Matrix zeros = both.block(0, 0, n, n);
    check(cudaMemsetAsync(both.data, 0, bytes, streams_[0].get()), "cudaMemsetAsync");
    check(cudaStreamSynchronize(streams_[0].get()), "cudaStreamSynchronize");
    lane(0).run({{}, zeros, zeros, both.block(0, n, n, n)});
    check(cudaStreamSynchronize(streams_[0].get()), "cudaStreamSynchronize");
  }

  std::shared_ptr<Context> context_;
  EventClock clock_{*context_};
  void (*after_loading_)();
  std::string name_;
  std::array<Stream, compute_lanes + link_count> streams_;
  std::array<std::mutex, compute_lanes + link_count> stream_mutexes_;
  std::array<std::optional<Lane>, compute_lanes> lanes_;
  IntegerKernels integer_kernels_;
  std::array<std::optional<Emulator>, compute_lanes> emulators_;
  std::optional<Solver> solver_;
};

Result<const char*> load_libraries(std::span<const std::string> folders) {
  const auto [status, loaded] = guarded([=] { return load_cublas(folders); });
  return status.ok() ? loaded : Result<const char*>{status};
}

Result<std::vector<std::string>> list_gpus() {
  return guarded([] {
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaErrorNoDevice) check(error, "cudaGetDeviceCount");
    std::vector<std::string> addresses;
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      // A GPU whose address is unknown is still usable.
      std::array<char, 32> address{};
      static_cast<void>(cudaDeviceGetPCIBusId(address.data(), address.size(), ordinal));
      addresses.emplace_back(address.data());
    }
    return addresses;
  });
}

Result<GpuInfo> describe(int ordinal) {
  return guarded([ordinal] {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties");
    GpuInfo info{properties.name, static_cast<Index>(properties.totalGlobalMem)};
    int count = 0;
    check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
    for (int peer = 0; peer < count; ++peer) {
      int possible = 0;
      if (peer != ordinal)
        check(cudaDeviceCanAccessPeer(&possible, ordinal, peer), "cudaDeviceCanAccessPeer");
      if (possible != 0) info.peers.push_back(peer);
    }
    return info;
  });
}

Result<CardModel> model(int ordinal) {
  return guarded([=] {
    const auto attribute = [ordinal](cudaDeviceAttr which) {
      int value = 0;
      check(cudaDeviceGetAttribute(&value, which, ordinal), "cudaDeviceGetAttribute");
      return value;
    };
    const auto positive = [&](cudaDeviceAttr which) { return std::max(attribute(which), 1); };
    // Clocks are in kHz, and the memory bus moves its width in bits twice in a cycle.
    return CardModel{.capability = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                                   attribute(cudaDevAttrComputeCapabilityMinor),
                     .processors = positive(cudaDevAttrMultiProcessorCount),
                     .cycles = 1e3 * positive(cudaDevAttrClockRate),
                     .memory_bytes = 2e3 / 8 * positive(cudaDevAttrMemoryClockRate) *
                                     positive(cudaDevAttrGlobalMemoryBusWidth),
                     .single_to_double = positive(cudaDevAttrSingleToDoublePrecisionPerfRatio),
                     .can_emulate = has_own_kernels,
                     .reads_pageable_memory = attribute(cudaDevAttrPageableMemoryAccess) != 0};
  });
}

OpenedDevice open(int ordinal, GpuOptions options) {
  const auto context = guarded([&] { return Context::for_gpu(ordinal, options.timeout); });
  if (!context.status.ok()) return {context.status};
  return context.value->run([&]() -> std::unique_ptr<Device> {
    return std::make_unique<CudaDevice>(ordinal, options, context.value);
  });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const CudaModule tileblas_module{
    {},       CUDART_VERSION, load_libraries, load_cusolver, list_gpus,
    describe, model,          open,           Context::count};

}  // namespace tileblas::cuda
