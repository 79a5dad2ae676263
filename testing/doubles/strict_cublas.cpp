// The double's cuBLAS: textbook loops that run late, on memory that is checked as they run.
#include <cublas_v2.h>

#include "testing/doubles/strict_operand.hpp"

namespace strict_cuda {
namespace {

bool holds(cublasFillMode_t uplo, long i, long j) {
  return uplo == CUBLAS_FILL_MODE_FULL || (uplo == CUBLAS_FILL_MODE_UPPER ? i <= j : i >= j);
}

Wide mirror(bool is_hermitian, Wide x) { return is_hermitian ? std::conj(x) : x; }

Element product(const Element& x, const Element& y, long depth) {
  return [=](long i, long j) {
    Wide sum = 0;
    for (long l = 0; l < depth; ++l) sum += x(i, l) * y(l, j);
    return sum;
  };
}

Element snapshot(const Element& x, long rows, long cols) {
  std::vector<Wide> values;
  for (long j = 0; j < cols; ++j) {
    for (long i = 0; i < rows; ++i) values.push_back(x(i, j));
  }
  return [values = std::move(values), rows](long i, long j) { return values[i + j * rows]; };
}

std::once_flag first_kernel;

/// Queues `work(context)` on the handle's stream. All kernels fail as "cublasKernel".
template <class T, class Work>
cublasStatus_t queue(cublasHandle_t raw, Work work, bool has_products = true) {
  return blas_call("cublasKernel", [&] {
    std::call_once(first_kernel, State::register_teardown);
    const Object& handle = state().use(raw, Kind::handle);
    // The math mode bears only on products of matrices.
    require(handle.is_pedantic || !is_single<T> || !has_products, "the precision could drop");
    Object& stream = state().use(handle.stream, Kind::stream);
    static long kernels = 0;
    if (stream.context->ordinal == setting("HANG", -1) && ++kernels == setting("HANG_AT", 0))
      stream.context->is_hung = true;
    stream.pending.emplace_back([work, &context = *stream.context] { work(context); });
  });
}

/// Queues c = alpha * terms(context) + beta * c, on a triangle or on all of it.
template <class T, class Terms>
cublasStatus_t update(cublasHandle_t handle, Wide alpha, Wide beta, Operand<T> c, Terms terms,
                      cublasFillMode_t uplo = CUBLAS_FILL_MODE_FULL, bool has_products = true) {
  const auto work = [=](const Object& context) {
    const Element term = terms(context);
    T* const z = c.data(context);
    for (long j = 0; j < c.cols; ++j) {
      for (long i = 0; i < c.rows; ++i) {
        T& element = z[i + j * c.ld];
        if (!holds(uplo, i, j)) continue;
        element = narrow<T>(alpha * term(i, j) + (beta == 0.0 ? 0 : beta * widen(element)));
      }
    }
  };
  return queue<T>(handle, work, has_products);
}

template <class T>
cublasStatus_t symm(bool is_hermitian, cublasHandle_t handle, cublasSideMode_t side,
                    cublasFillMode_t uplo, Wide alpha, const T* a, int lda, Operand<T> b, Wide beta,
                    Operand<T> c) {
  const long order = side == CUBLAS_SIDE_LEFT ? c.rows : c.cols;
  return update(handle, alpha, beta, c, [=](const Object& context) {
    const Element whole = [=, x = Operand<T>{a, order, order, lda}.in(context)](long i, long j) {
      if (i == j && is_hermitian) return Wide(x(i, i).real());
      return holds(uplo, i, j) ? x(i, j) : mirror(is_hermitian, x(j, i));
    };
    return side == CUBLAS_SIDE_LEFT ? product(whole, b.in(context), order)
                                    : product(b.in(context), whole, order);
  });
}

/// A rank-k update is a rank-2k one with b = a and half the alpha.
template <class T>
cublasStatus_t syr2k(bool is_hermitian, cublasHandle_t handle, cublasFillMode_t uplo, Wide alpha,
                     Operand<T> a, Operand<T> b, Wide beta, Operand<T> c) {
  require(a.op != (is_hermitian ? CUBLAS_OP_T : CUBLAS_OP_C), "a transpose that is not allowed");
  const auto terms = [=](const Object& context) -> Element {
    const Element term = product(
        a.in(context),
        [=, y = b.in(context)](long l, long j) { return mirror(is_hermitian, y(j, l)); }, a.cols);
    return [=](long i, long j) {
      return alpha * term(i, j) + mirror(is_hermitian, alpha * term(j, i));
    };
  };
  return update(handle, 1, beta, c, terms, uplo);
}

/// The shape of op(A).
struct Triangle {
  bool is_left;
  bool is_lower;
  bool is_unit;

  Triangle(cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t op,
           cublasDiagType_t diag)
      : is_left(side == CUBLAS_SIDE_LEFT),
        is_lower((uplo == CUBLAS_FILL_MODE_LOWER) == (op == CUBLAS_OP_N)),
        is_unit(diag == CUBLAS_DIAG_UNIT) {}

  Element of(const Element& x) const {
    return [*this, x](long i, long j) {
      return i == j ? (is_unit ? 1 : x(i, i)) : is_lower == (i > j) ? x(i, j) : 0;
    };
  }
};

template <class T>
cublasStatus_t trmm(cublasHandle_t handle, Triangle shape, Wide alpha, Operand<T> a, Operand<T> b,
                    Operand<T> c) {
  require(b.address != c.address || b.ld == c.ld, "TRMM in place has two leading dimensions");
  return update(handle, alpha, 0, c, [=](const Object& context) {
    const Element x = shape.of(a.in(context));
    const Element y = snapshot(b.in(context), b.rows, b.cols);
    return shape.is_left ? product(x, y, a.rows) : product(y, x, a.rows);
  });
}

template <class T>
cublasStatus_t trsm(cublasHandle_t handle, Triangle shape, Wide alpha, Operand<T> a, Operand<T> b) {
  return queue<T>(handle, [=](const Object& context) {
    const Element x = shape.of(a.in(context));
    T* const z = b.data(context);
    const auto place = [&](long i) { return shape.is_lower == shape.is_left ? i : a.rows - 1 - i; };
    for (long side = 0; side < (shape.is_left ? b.cols : b.rows); ++side) {
      const auto unknown = [&](long i) -> T& {
        return shape.is_left ? z[i + side * b.ld] : z[side + i * b.ld];
      };
      for (long solved = 0; solved < a.rows; ++solved) {
        const long i = place(solved);
        Wide sum = alpha * widen(unknown(i));
        for (long earlier = 0; earlier < solved; ++earlier) {
          const long l = place(earlier);
          sum -= (shape.is_left ? x(i, l) : x(l, i)) * widen(unknown(l));
        }
        unknown(i) = narrow<T>(sum / x(i, i));
      }
    }
  });
}

}  // namespace
}  // namespace strict_cuda

using namespace strict_cuda;

#define SYMMETRIC(symm_name, syrk_name, syr2k_name, T, Scale, is_hermitian)                        \
  cublasStatus_t symm_name(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,    \
                           int m, int n, const T* alpha, const T* a, int lda, const T* b, int ldb, \
                           const T* beta, T* c, int ldc) {                                         \
    return symm<T>(is_hermitian, handle, side, uplo, widen(*alpha), a, lda, {b, m, n, ldb},        \
                   widen(*beta), {c, m, n, ldc});                                                  \
  }                                                                                                \
  cublasStatus_t syrk_name(cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t op,     \
                           int n, int k, const Scale* alpha, const T* a, int lda,                  \
                           const Scale* beta, T* c, int ldc) {                                     \
    return syr2k<T>(is_hermitian, handle, uplo, widen(*alpha) / 2.0, {a, n, k, lda, op},           \
                    {a, n, k, lda, op}, widen(*beta), {c, n, n, ldc});                             \
  }                                                                                                \
  cublasStatus_t syr2k_name(cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t op,    \
                            int n, int k, const T* alpha, const T* a, int lda, const T* b,         \
                            int ldb, const Scale* beta, T* c, int ldc) {                           \
    return syr2k<T>(is_hermitian, handle, uplo, widen(*alpha), {a, n, k, lda, op},                 \
                    {b, n, k, ldb, op}, widen(*beta), {c, n, n, ldc});                             \
  }

#define ROUTINES(P, T)                                                                             \
  SYMMETRIC(cublas##P##symm, cublas##P##syrk, cublas##P##syr2k, T, T, false)                       \
  cublasStatus_t cublas##P##gemm(                                                                  \
      cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,  \
      const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T* c, int ldc) {    \
    const Operand<T> x{a, m, k, lda, op_a}, y{b, k, n, ldb, op_b};                                 \
    return update<T>(                                                                              \
        handle, widen(*alpha), widen(*beta), {c, m, n, ldc},                                       \
        [=](const Object& context) { return product(x.in(context), y.in(context), k); });          \
  }                                                                                                \
  cublasStatus_t cublas##P##geam(cublasHandle_t handle, cublasOperation_t op_a,                    \
                                 cublasOperation_t op_b, int m, int n, const T* alpha, const T* a, \
                                 int lda, const T* beta, const T* b, int ldb, T* c, int ldc) {     \
    require(b == c && ldb == ldc && op_b == CUBLAS_OP_N, "the double's GEAM is in place only");    \
    const Operand<T> x{a, m, n, lda, op_a};                                                        \
    return update<T>(                                                                              \
        handle, widen(*alpha), widen(*beta), {c, m, n, ldc},                                       \
        [=](const Object& context) { return x.in(context); }, CUBLAS_FILL_MODE_FULL,               \
        /*has_products=*/false);                                                                   \
  }                                                                                                \
  cublasStatus_t cublas##P##trmm(cublasHandle_t handle, cublasSideMode_t side,                     \
                                 cublasFillMode_t uplo, cublasOperation_t op,                      \
                                 cublasDiagType_t diag, int m, int n, const T* alpha, const T* a,  \
                                 int lda, const T* b, int ldb, T* c, int ldc) {                    \
    const int k = side == CUBLAS_SIDE_LEFT ? m : n;                                                \
    return trmm<T>(handle, {side, uplo, op, diag}, widen(*alpha), {a, k, k, lda, op},              \
                   {b, m, n, ldb}, {c, m, n, ldc});                                                \
  }                                                                                                \
  cublasStatus_t cublas##P##trsm(                                                                  \
      cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t op,   \
      cublasDiagType_t diag, int m, int n, const T* alpha, const T* a, int lda, T* b, int ldb) {   \
    const int k = side == CUBLAS_SIDE_LEFT ? m : n;                                                \
    return trsm<T>(handle, {side, uplo, op, diag}, widen(*alpha), {a, k, k, lda, op},              \
                   {b, m, n, ldb});                                                                \
  }

// The runtime's vectors are all dense.
#define LEVEL_2(P, T, symv_name, is_hermitian)                                                   \
  cublasStatus_t cublas##P##gemv(cublasHandle_t handle, cublasOperation_t op, int m, int n,      \
                                 const T* alpha, const T* a, int lda, const T* x, int incx,      \
                                 const T* beta, T* y, int incy) {                                \
    require(incx == 1 && incy == 1, "an increment");                                             \
    if (op != CUBLAS_OP_N) std::swap(m, n);                                                      \
    return cublas##P##gemm(handle, op, CUBLAS_OP_N, m, 1, n, alpha, a, lda, x, n, beta, y, m);   \
  }                                                                                              \
  cublasStatus_t symv_name(cublasHandle_t handle, cublasFillMode_t uplo, int n, const T* alpha,  \
                           const T* a, int lda, const T* x, int incx, const T* beta, T* y,       \
                           int incy) {                                                           \
    require(incx == 1 && incy == 1, "an increment");                                             \
    return symm<T>(is_hermitian, handle, CUBLAS_SIDE_LEFT, uplo, widen(*alpha), a, lda,          \
                   {x, n, 1, n}, widen(*beta), {y, n, 1, n});                                    \
  }                                                                                              \
  cublasStatus_t cublas##P##trsv(cublasHandle_t handle, cublasFillMode_t uplo,                   \
                                 cublasOperation_t op, cublasDiagType_t diag, int n, const T* a, \
                                 int lda, T* x, int incx) {                                      \
    require(incx == 1, "an increment");                                                          \
    return trsm<T>(handle, {CUBLAS_SIDE_LEFT, uplo, op, diag}, 1, {a, n, n, lda, op},            \
                   {x, n, 1, n});                                                                \
  }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "an injected error"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return blas_call("cublasCreate", [&] {
    if (state().current().ordinal == setting("OLD", -1)) return cudaErrorNoKernelImageForDevice;
    create(Kind::handle, handle);
    return cudaSuccess;
  });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  return blas_call("cublasDestroy", [&] { state().destroy(state().use(handle, Kind::handle)); });
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return blas_call("cublasSetStream", [&] {
    state().use(handle, Kind::handle).stream = &state().use(stream, Kind::stream);
  });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  require(mode == CUBLAS_PEDANTIC_MATH || mode == CUBLAS_DEFAULT_MATH, "the wrong math mode");
  return blas_call(__func__, [&] {
    state().use(handle, Kind::handle).is_pedantic = mode == CUBLAS_PEDANTIC_MATH;
  });
}

ROUTINES(S, float)
ROUTINES(D, double)
ROUTINES(C, cuComplex)
ROUTINES(Z, cuDoubleComplex)
LEVEL_2(S, float, cublasSsymv, false)
LEVEL_2(D, double, cublasDsymv, false)
LEVEL_2(C, cuComplex, cublasChemv, true)
LEVEL_2(Z, cuDoubleComplex, cublasZhemv, true)
SYMMETRIC(cublasChemm, cublasCherk, cublasCher2k, cuComplex, float, true)
SYMMETRIC(cublasZhemm, cublasZherk, cublasZher2k, cuDoubleComplex, double, true)

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
