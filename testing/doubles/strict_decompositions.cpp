// The QR factorisation, Hermitian eigenproblems and SVDs of the double's cuSOLVER.
#include "testing/doubles/strict_routine.hpp"

namespace strict_cuda::decompositions {
namespace {

Routine geqrf(Array a, Array tau, cudaDataType compute) {
  require(tau.type == a.type && compute == a.type, "the types do not match");
  return {{a, tau}, 2, [=](const Object& context) {
            wide::Matrix factors = a.read(context);
            tau.write(wide::factor_qr(factors), context);
            a.write(factors, context);
          }};
}

Routine ormqr(cublasSideMode_t side, cublasOperation_t op, const void* reflectors, long lda,
              Array tau, Array c) {
  require(op != (is_complex(c.type) ? CUBLAS_OP_T : CUBLAS_OP_C),
          "a transpose that is not allowed");
  const bool is_left = side == CUBLAS_SIDE_LEFT;
  const Array a{c.type, reflectors, is_left ? c.rows : c.cols, tau.rows, lda};
  require(a.rows >= a.cols, "Q has too many reflectors");
  return {{c, a, tau}, 2, [=](const Object& context) {
            const auto turn = [&](const wide::Matrix& x) { return is_left ? x : adjoint(x); };
            c.write(turn(times_q(a.read(context), tau.read(context), turn(c.read(context)),
                                 is_left != (op == CUBLAS_OP_N))),
                    context);
          }};
}

Routine syevd(cusolverEigMode_t job, cublasFillMode_t uplo, Array a, Array values,
              cudaDataType compute) {
  require(values.type == real_part(a.type) && compute == a.type, "the types do not match");
  require(uplo != CUBLAS_FILL_MODE_FULL, "no triangle is named");
  const auto work = [=](const Object& context) {
    const auto whole = [&, x = a.read(context)](long i, long j) -> wide::Number {
      if (i == j) return x(i, i).real();
      return (uplo == CUBLAS_FILL_MODE_UPPER) == (i < j) ? x(i, j) : std::conj(x(j, i));
    };
    const wide::Decomposition result = eigen(finite({a.rows, a.cols, whole}));
    values.write(result.values, context);
    job == CUSOLVER_EIG_MODE_VECTOR ? a.write(result.v, context) : a.fill_with_nan(context);
  };
  return {{a, values}, job == CUSOLVER_EIG_MODE_VECTOR ? 4 : 2, work};
}

wide::Decomposition consume(const Array& a, const Object& context) {
  wide::Decomposition result = svd(finite(a.read(context)));
  a.fill_with_nan(context);
  return result;
}

void check_svd(Array a, Array values, Array u, Array v, cudaDataType compute) {
  require(a.rows >= a.cols, "the matrix of an SVD is wide");
  require(
      values.type == real_part(a.type) && u.type == a.type && v.type == a.type && compute == a.type,
      "the types do not match");
}

Routine gesvd(signed char left_job, signed char right_job, Array a, Array values, Array u, Array vt,
              cudaDataType compute) {
  check_svd(a, values, u, vt, compute);
  for (const auto& [job, vectors] : {std::pair(left_job, &u), std::pair(right_job, &vt)}) {
    require(job == 'S' || job == 'N', "the double has only thin SVDs");
    if (job == 'N') vectors->cols = 0;
  }
  return {{a, values, u, vt}, 5, [=](const Object& context) {
            const wide::Decomposition result = consume(a, context);
            values.write(result.values, context);
            u.write(result.u, context);
            vt.write(adjoint(result.v), context);
          }};
}

Routine gesvdp(cusolverEigMode_t job, int is_thin, Array a, Array values, Array u, Array v,
               cudaDataType compute, double* perturbation) {
  check_svd(a, values, u, v, compute);
  require(is_thin == 1, "the double has only thin SVDs");
  const auto work = [=](const Object& context) {
    wide::Decomposition result = consume(a, context);
    const wide::Real largest = result.values(0, 0).real();
    const wide::Real ulp = (is_single(a.type) ? 0x1p-23 : 0x1p-52) * (largest > 0 ? largest : 1);
    const wide::Real error = result.values(a.cols - 1, 0).real() <= 2 * ulp ? 3e4 * ulp : 0;
    for (long i = 0; i < a.cols; ++i) result.values(i, 0) += error;
    *perturbation = static_cast<double>(error);
    values.write(result.values, context);
    job == CUSOLVER_EIG_MODE_VECTOR ? u.write(result.u, context) : u.fill_with_nan(context);
    job == CUSOLVER_EIG_MODE_VECTOR ? v.write(result.v, context) : v.fill_with_nan(context);
  };
  // Less than Xgesvd takes, so that a caller who sizes for this one alone is caught.
  return {{a, values, u, v}, 4, work, /*blocks=*/true};
}

}  // namespace
}  // namespace strict_cuda::decompositions

using namespace strict_cuda::decompositions;

#define PRODUCT_WITH_Q(applying, T, type)                                                          \
  cusolverStatus_t cusolverDn##applying##_bufferSize(                                              \
      cusolverDnHandle_t handle, cublasSideMode_t side, cublasOperation_t op, int m, int n, int k, \
      const T* a, int lda, const T* tau, const T* c, int ldc, int* size) {                         \
    return measure(__func__, handle,                                                               \
                   ormqr(side, op, a, lda, {type, tau, k}, {type, c, m, n, ldc}), size);           \
  }                                                                                                \
  cusolverStatus_t cusolverDn##applying(                                                           \
      cusolverDnHandle_t handle, cublasSideMode_t side, cublasOperation_t op, int m, int n, int k, \
      const T* a, int lda, const T* tau, T* c, int ldc, T* workspace, int size, int* info) {       \
    return run(__func__, handle, ormqr(side, op, a, lda, {type, tau, k}, {type, c, m, n, ldc}),    \
               workspace, size, info);                                                             \
  }

#define SVD_OPERANDS(Void) \
  int64_t m, int64_t n, MATRIX(a, Void), COLUMN(s, Void), MATRIX(u, Void), MATRIX(v, Void)
#define SVD_ARRAYS ARRAY(a, m, n), {s_type, s, n}, ARRAY(u, m, n), ARRAY(v, n, n), compute

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

PRODUCT_WITH_Q(Sormqr, float, CUDA_R_32F)
PRODUCT_WITH_Q(Dormqr, double, CUDA_R_64F)
PRODUCT_WITH_Q(Cunmqr, cuComplex, CUDA_C_32F)
PRODUCT_WITH_Q(Zunmqr, cuDoubleComplex, CUDA_C_64F)

cusolverStatus_t cusolverDnXgeqrf_bufferSize(HANDLE, int64_t m, int64_t n, MATRIX(a, const void),
                                             COLUMN(tau, const void), SIZES) {
  const auto routine = geqrf(ARRAY(a, m, n), {tau_type, tau, std::min(m, n)}, compute);
  return measure(__func__, handle, routine, device_bytes, host_bytes);
}

cusolverStatus_t cusolverDnXgeqrf(HANDLE, int64_t m, int64_t n, MATRIX(a, void), COLUMN(tau, void),
                                  WORKSPACES) {
  const auto routine = geqrf(ARRAY(a, m, n), {tau_type, tau, std::min(m, n)}, compute);
  return run(__func__, handle, routine, on_device, device_bytes, on_host, host_bytes, info);
}

cusolverStatus_t cusolverDnXsyevd_bufferSize(HANDLE, cusolverEigMode_t job, cublasFillMode_t uplo,
                                             int64_t n, MATRIX(a, const void),
                                             COLUMN(w, const void), SIZES) {
  if (n > strict_cuda::setting("MAX_ORDER", n)) return CUSOLVER_STATUS_INVALID_VALUE;
  const auto routine = syevd(job, uplo, ARRAY(a, n, n), {w_type, w, n}, compute);
  return measure(__func__, handle, routine, device_bytes, host_bytes);
}

cusolverStatus_t cusolverDnXsyevd(HANDLE, cusolverEigMode_t job, cublasFillMode_t uplo, int64_t n,
                                  MATRIX(a, void), COLUMN(w, void), WORKSPACES) {
  strict_cuda::require(n <= strict_cuda::setting("MAX_ORDER", n), "a refused size was used");
  const auto routine = syevd(job, uplo, ARRAY(a, n, n), {w_type, w, n}, compute);
  return run(__func__, handle, routine, on_device, device_bytes, on_host, host_bytes, info);
}

cusolverStatus_t cusolverDnXgesvd_bufferSize(HANDLE, signed char left_job, signed char right_job,
                                             SVD_OPERANDS(const void), SIZES) {
  const auto routine = gesvd(left_job, right_job, SVD_ARRAYS);
  return measure(__func__, handle, routine, device_bytes, host_bytes);
}

cusolverStatus_t cusolverDnXgesvd(HANDLE, signed char left_job, signed char right_job,
                                  SVD_OPERANDS(void), WORKSPACES) {
  const auto routine = gesvd(left_job, right_job, SVD_ARRAYS);
  return run(__func__, handle, routine, on_device, device_bytes, on_host, host_bytes, info);
}

cusolverStatus_t cusolverDnXgesvdp_bufferSize(HANDLE, cusolverEigMode_t job, int is_thin,
                                              SVD_OPERANDS(const void), SIZES) {
  const auto routine = gesvdp(job, is_thin, SVD_ARRAYS, nullptr);
  return measure(__func__, handle, routine, device_bytes, host_bytes);
}

cusolverStatus_t cusolverDnXgesvdp(HANDLE, cusolverEigMode_t job, int is_thin, SVD_OPERANDS(void),
                                   WORKSPACES, double* perturbation) {
  const auto routine = gesvdp(job, is_thin, SVD_ARRAYS, perturbation);
  return run(__func__, handle, routine, on_device, device_bytes, on_host, host_bytes, info);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
