// How the double's cuSOLVER sizes, queues and falsifies a routine. Each function fails under its
// own name.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>

#include "testing/doubles/strict_solver_call.hpp"
#include "testing/doubles/wide_solvers.hpp"

namespace strict_cuda::decompositions {

inline bool is_single(cudaDataType type) { return type == CUDA_R_32F || type == CUDA_C_32F; }
inline bool is_complex(cudaDataType type) { return type == CUDA_C_32F || type == CUDA_C_64F; }
inline cudaDataType real_part(cudaDataType type) {
  return is_single(type) ? CUDA_R_32F : CUDA_R_64F;
}
inline long size_of(cudaDataType type) {
  return (is_single(type) ? 4L : 8L) * (is_complex(type) ? 2 : 1);
}

/// A matrix in device memory. One without columns is not referenced.
struct Array {
  cudaDataType type;
  const void* address;
  long rows;
  long cols = 1;
  long ld = rows;

  long span() const { return cols == 0 ? 0 : ((cols - 1) * ld + rows) * size_of(type); }

  bool overlaps(const Array& other) const {
    const auto x = reinterpret_cast<std::intptr_t>(address);
    const auto y = reinterpret_cast<std::intptr_t>(other.address);
    return std::max(x, y) < std::min(x + span(), y + other.span());
  }

  std::byte* at(long i, long j, const Object& context) const {
    return locate(Kind::device_memory, address, span(), context) + (i + j * ld) * size_of(type);
  }

  wide::Matrix read(const Object& context) const {
    const auto load = [&](const auto* x) {
      return wide::Number(x[0], is_complex(type) ? x[1] : 0);
    };
    return {rows, cols, [&](long i, long j) {
              const void* const x = at(i, j, context);
              return is_single(type) ? load(static_cast<const float*>(x))
                                     : load(static_cast<const double*>(x));
            }};
  }

  void write(const wide::Matrix& values, const Object& context) const {
    for (long j = 0; j < cols; ++j) {
      for (long i = 0; i < rows; ++i) {
        const std::complex<float> single(values(i, j));
        const std::complex<double> twice(values(i, j));
        std::memcpy(at(i, j, context), is_single(type) ? static_cast<const void*>(&single) : &twice,
                    size_of(type));
      }
    }
  }

  void fill_with_nan(const Object& context) const {
    for (long j = 0; j < cols; ++j) std::memset(at(0, j, context), 0xff, rows * size_of(type));
  }
};

/// What a routine and its `bufferSize` both know. The first operand sizes the workspace.
struct Routine {
  std::vector<Array> operands;
  long matrices_of_workspace;
  std::function<void(const Object& context)> work;
  bool blocks = false;

  long element_bytes() const { return size_of(operands[0].type); }
  long workspace_elements() const {
    return matrices_of_workspace * operands[0].rows * operands[0].cols + 32;
  }
};

inline constexpr std::size_t host_workspace_bytes = 200;

/// Makes a result wrong. STRICT_CUDA_LIE_IN is the operand's place, and STRICT_CUDA_LIE the way.
inline void falsify(const Routine& routine, const Object& context) {
  const Array& target = routine.operands.at(setting("LIE_IN", 0));
  wide::Matrix x = target.read(context);
  const auto lie = [](const char* name) { return is_named_by("STRICT_CUDA_LIE", name); };
  const long last = target.rows - 1;
  if (lie("slight")) x(last, 0) += is_single(target.type) ? 1e-3L : 1e-11L;
  if (lie("top")) x(0, target.cols - 1) *= 1.001L;
  if (lie("nan")) x(last, 0) = std::numeric_limits<wide::Real>::quiet_NaN();
  if (lie("swapped")) std::swap(x(0, 0), x(last, 0));
  for (long i = 0; i <= last && lie("repeated"); ++i) x(i, target.cols - 1) = x(i, 0);
  if (lie("long"))
    x = {x.rows, x.cols, [&](long i, long j) { return j == 0 ? 1e3L * x(i, j) : x(i, j); }};
  if (lie("disordered")) x(1, 0) = x(0, 0) - (is_single(target.type) ? 1e-6L : 1e-15L);
  if (lie("reversed")) {  // Of an eigenproblem: right, but in the wrong order.
    wide::Matrix vectors = routine.operands[0].read(context);
    for (long i = 0; i <= last; ++i) std::swap(vectors(i, 0), vectors(i, last));
    routine.operands[0].write(vectors, context);
    std::swap(x(0, 0), x(last, 0));
  }
  if (lie("twice")) {  // Of a complex matrix's eigenpairs: each is right, but one is missing.
    wide::Matrix vectors = routine.operands[2].read(context);
    for (long i = 0; i <= last; ++i) vectors(i, last) = vectors(i, 0);
    routine.operands[2].write(vectors, context);
    x(last, 0) = x(0, 0);
  }
  target.write(x, context);
}

inline cusolverStatus_t enter(const char* name, cusolverDnHandle_t handle, const Routine& routine,
                              const std::function<void(Object& stream)>& body) {
  for (const Array& x : routine.operands)
    require(x.rows >= 0 && x.cols >= 0 && x.ld >= std::max(x.rows, 1L), "a size is not allowed");
  return solver_call(
      name, [&] { body(state().use(state().use(handle, Kind::solver).stream, Kind::stream)); });
}

inline cusolverStatus_t measure(const char* name, cusolverDnHandle_t handle, const Routine& routine,
                                int* elements) {
  return enter(name, handle, routine,
               [&](Object&) { *elements = static_cast<int>(routine.workspace_elements()); });
}

inline cusolverStatus_t measure(const char* name, cusolverDnHandle_t handle, const Routine& routine,
                                std::size_t* on_device, std::size_t* on_host) {
  return enter(name, handle, routine, [&](Object&) {
    *on_device = routine.workspace_elements() * routine.element_bytes();
    *on_host = host_workspace_bytes;
  });
}

inline cusolverStatus_t run(const char* name, cusolverDnHandle_t handle, const Routine& routine,
                            void* workspace_address, long elements, int* info_address) {
  require(elements >= routine.workspace_elements(), "a workspace is too small");
  require(reinterpret_cast<std::uintptr_t>(workspace_address) % 16 == 0,
          "a workspace is not aligned");
  const Array workspace{routine.operands[0].type, workspace_address, elements};
  const Array info{CUDA_R_32F, info_address, 1};
  std::vector<Array> all = routine.operands;
  all.insert(all.end(), {workspace, info});
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) require(!all[i].overlaps(all[j]), "operands overlap");
  }
  const int outcome = is_named_by("STRICT_CUDA_DIVERGES", name) ? 1 : 0;
  return enter(name, handle, routine, [&](Object& stream) {
    stream.pending.emplace_back([=, &context = *stream.context] {
      routine.work(context);
      if (is_named_by("STRICT_CUDA_LIES", name)) falsify(routine, context);
      workspace.fill_with_nan(context);
      std::memcpy(info.at(0, 0, context), &outcome, sizeof outcome);
    });
    if (routine.blocks) State::run(stream);
  });
}

inline cusolverStatus_t run(const char* name, cusolverDnHandle_t handle, const Routine& routine,
                            void* on_device, std::size_t device_bytes, void* on_host,
                            std::size_t host_bytes, int* info) {
  require(host_bytes >= host_workspace_bytes, "a workspace on the host is too small");
  std::memset(on_host, 0xff, host_bytes);
  return run(name, handle, routine, on_device,
             static_cast<long>(device_bytes) / routine.element_bytes(), info);
}

inline wide::Matrix finite(wide::Matrix x) {
  require(std::isfinite(x.norm()), "an Inf or a NaN reached an iterative solver");
  return x;
}

}  // namespace strict_cuda::decompositions

// The arguments that the 64-bit functions share.
#define HANDLE cusolverDnHandle_t handle, cusolverDnParams_t
#define COLUMN(x, Void) cudaDataType x##_type, Void *x
#define MATRIX(x, Void) COLUMN(x, Void), int64_t ld##x
#define SIZES cudaDataType compute, size_t *device_bytes, size_t *host_bytes
#define WORKSPACES                                                                              \
  cudaDataType compute, void *on_device, size_t device_bytes, void *on_host, size_t host_bytes, \
      int *info
#define ARRAY(x, rows, cols) \
  strict_cuda::decompositions::Array { x##_type, x, rows, cols, ld##x }
