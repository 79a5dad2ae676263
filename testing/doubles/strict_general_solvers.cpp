// The general eigenproblems and symmetric factorisations of the double's cuSOLVER.
#include "testing/doubles/strict_routine.hpp"
#include "testing/doubles/wide_general_solvers.hpp"

namespace strict_cuda::decompositions {
namespace {

/// It has no real Schur form to leave in a real matrix.
Routine geev(cusolverEigMode_t left_job, cusolverEigMode_t right_job, Array a, Array values,
             Array vectors) {
  require(left_job == CUSOLVER_EIG_MODE_NOVECTOR && right_job == CUSOLVER_EIG_MODE_VECTOR,
          "the double has only right vectors");
  require(values.type == a.type && vectors.type == a.type, "the types do not match");
  const bool is_real = !is_complex(a.type);
  const long n = a.rows;
  values.rows = values.ld = is_real ? 2 * n : n;
  const auto work = [=](const Object& context) {
    const wide::Matrix given = finite(a.read(context));
    long nonzeros = 0;
    for (long k = 0; k < n * n; ++k) nonzeros += given(k % n, k / n) != wide::Number() ? 1 : 0;
    require(is_real || n < 8 || nonzeros > n,
            "an exact complex cycle, on which the real one crashes");
    const wide::Schur schur(given);
    wide::Matrix w = wide::identity(values.rows, 1), v = schur.z;
    const wide::Real negligible = 1e-17L * schur.t.norm();
    for (long j = 0, next = 0; j < n && next < n; ++j) {
      const wide::Number value = schur.t(j, j);
      const bool is_pair = is_real && std::abs(value.imag()) > negligible;
      if (is_pair && (value.imag() < 0 || next + 1 == n)) continue;
      const std::vector<wide::Number> x = schur.eigenvector(j);
      for (long part = 0; part < (is_pair ? 2 : 1); ++part, ++next) {
        w(next, 0) = value;
        if (is_real) w(n + next, 0) = !is_pair ? 0 : part == 0 ? value.imag() : -value.imag();
        for (long i = 0; i < n; ++i) v(i, next) = part == 0 ? x[i] : x[i].imag();
      }
    }
    values.write(w, context);
    vectors.write(v, context);
    is_real ? a.fill_with_nan(context) : a.write(schur.t, context);
  };
  return {{a, values, vectors}, 3, work, /*blocks=*/true};
}

// An upper triangle is a lower one with the order of its rows and columns reversed.
Routine sytrf(cublasFillMode_t uplo, Array a, Array pivots) {
  const long n = a.rows;
  const auto place = [=](long i) { return uplo == CUBLAS_FILL_MODE_LOWER ? i : n - 1 - i; };
  const auto work = [=](const Object& context) {
    wide::Matrix stored = a.read(context);
    wide::Matrix whole(
        n, n, [&](long i, long j) { return stored(place(std::max(i, j)), place(std::min(i, j))); });
    const std::vector<int> found = wide::factor_symmetric(whole);
    for (long j = 0; j < n; ++j) {
      for (long i = j; i < n; ++i) stored(place(i), place(j)) = whole(i, j);
      const int pivot =
          static_cast<int>(place(std::abs(found[j]) - 1) + 1) * (found[j] < 0 ? -1 : 1);
      std::memcpy(pivots.at(place(j), 0, context), &pivot, sizeof pivot);
    }
    a.write(stored, context);
  };
  return {{a, pivots}, 1, work};
}

}  // namespace
}  // namespace strict_cuda::decompositions

using namespace strict_cuda::decompositions;

#define SYTRF(P, T, type)                                                                        \
  cusolverStatus_t cusolverDn##P##sytrf_bufferSize(cusolverDnHandle_t handle, int n, T* a,       \
                                                   int lda, int* size) {                         \
    return measure(__func__, handle, sytrf({}, {type, a, n, n, lda}, {CUDA_R_32F, nullptr, n}),  \
                   size);                                                                        \
  }                                                                                              \
  cusolverStatus_t cusolverDn##P##sytrf(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, \
                                        T* a, int lda, int* pivots, T* workspace, int size,      \
                                        int* info) {                                             \
    return run(__func__, handle, sytrf(uplo, {type, a, n, n, lda}, {CUDA_R_32F, pivots, n}),     \
               workspace, size, info);                                                           \
  }

#define GEEV_OPERANDS(Void)                                                            \
  cusolverEigMode_t left_job, cusolverEigMode_t right_job, int64_t n, MATRIX(a, Void), \
      COLUMN(w, Void), cudaDataType, Void *, int64_t, MATRIX(v, Void)
#define GEEV geev(left_job, right_job, ARRAY(a, n, n), {w_type, w, n}, ARRAY(v, n, n))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

SYTRF(S, float, CUDA_R_32F)
SYTRF(D, double, CUDA_R_64F)
SYTRF(C, cuComplex, CUDA_C_32F)
SYTRF(Z, cuDoubleComplex, CUDA_C_64F)

cusolverStatus_t cusolverDnXgeev_bufferSize(HANDLE, GEEV_OPERANDS(const void), SIZES) {
  strict_cuda::require(compute == a_type, "the types do not match");
  return measure(__func__, handle, GEEV, device_bytes, host_bytes);
}

cusolverStatus_t cusolverDnXgeev(HANDLE, GEEV_OPERANDS(void), WORKSPACES) {
  strict_cuda::require(compute == a_type, "the types do not match");
  return run(__func__, handle, GEEV, on_device, device_bytes, on_host, host_bytes, info);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
