/* The CBLAS routines that tileblas provides.

   Where the system has a <cblas.h>, this is that header, so the two can be included in either
   order. Define TILEBLAS_NO_SYSTEM_CBLAS to get the declarations below regardless. */
#ifndef TILEBLAS_CBLAS_H
#define TILEBLAS_CBLAS_H

#if defined(__has_include) && !defined(TILEBLAS_NO_SYSTEM_CBLAS)
#if __has_include(<cblas.h>)
#define TILEBLAS_HAS_SYSTEM_CBLAS
#endif
#endif

#ifdef TILEBLAS_HAS_SYSTEM_CBLAS
#include <cblas.h>

/* That header may or may not have GEMMT, so ours goes by another name, for the same symbol. */
#if !defined(OPENBLAS_USE64BITINT) && !defined(WeirdNEC)
#define TILEBLAS_GEMMT(name, T, Scalar)                                                            \
  void tileblas_##name(int layout, int uplo, int trans_a, int trans_b, int n, int k, Scalar alpha, \
                       const T* a, int lda, const T* b, int ldb, Scalar beta, T* c,                \
                       int ldc) __asm__("cblas_" #name);
TILEBLAS_GEMMT(sgemmt, float, float)
TILEBLAS_GEMMT(dgemmt, double, double)
TILEBLAS_GEMMT(cgemmt, void, const void*)
TILEBLAS_GEMMT(zgemmt, void, const void*)
TILEBLAS_GEMMT(sgemmtr, float, float)
TILEBLAS_GEMMT(dgemmtr, double, double)
TILEBLAS_GEMMT(cgemmtr, void, const void*)
TILEBLAS_GEMMT(zgemmtr, void, const void*)
#define cblas_sgemmt tileblas_sgemmt
#define cblas_dgemmt tileblas_dgemmt
#define cblas_cgemmt tileblas_cgemmt
#define cblas_zgemmt tileblas_zgemmt
#define cblas_sgemmtr tileblas_sgemmtr
#define cblas_dgemmtr tileblas_dgemmtr
#define cblas_cgemmtr tileblas_cgemmtr
#define cblas_zgemmtr tileblas_zgemmtr
#endif

#else

#ifdef __cplusplus
extern "C" {
#endif

typedef enum CBLAS_ORDER { CblasRowMajor = 101, CblasColMajor = 102 } CBLAS_ORDER;
typedef CBLAS_ORDER CBLAS_LAYOUT;
typedef enum CBLAS_TRANSPOSE {
  CblasNoTrans = 111,
  CblasTrans = 112,
  CblasConjTrans = 113
} CBLAS_TRANSPOSE;
typedef enum CBLAS_UPLO { CblasUpper = 121, CblasLower = 122 } CBLAS_UPLO;
typedef enum CBLAS_DIAG { CblasNonUnit = 131, CblasUnit = 132 } CBLAS_DIAG;
typedef enum CBLAS_SIDE { CblasLeft = 141, CblasRight = 142 } CBLAS_SIDE;

/* T is the element type. A real scalar is passed by value, and a complex one by address. */
#define TILEBLAS_GEMM(name, T, Scalar)                                                           \
  void name(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, int m, int n, \
            int k, Scalar alpha, const T* a, int lda, const T* b, int ldb, Scalar beta, T* c,    \
            int ldc);
#define TILEBLAS_GEMMT(name, T, Scalar)                                                           \
  void name(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans_a,                        \
            CBLAS_TRANSPOSE trans_b, int n, int k, Scalar alpha, const T* a, int lda, const T* b, \
            int ldb, Scalar beta, T* c, int ldc);
#define TILEBLAS_SYMM(name, T, Scalar)                                                         \
  void name(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, int m, int n, Scalar alpha, \
            const T* a, int lda, const T* b, int ldb, Scalar beta, T* c, int ldc);
#define TILEBLAS_SYRK(name, T, Scalar)                                                 \
  void name(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, int n, int k, \
            Scalar alpha, const T* a, int lda, Scalar beta, T* c, int ldc);
#define TILEBLAS_SYR2K(name, T, Alpha, Beta)                                           \
  void name(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, int n, int k, \
            Alpha alpha, const T* a, int lda, const T* b, int ldb, Beta beta, T* c, int ldc);
#define TILEBLAS_TRMM(name, T, Scalar)                                                    \
  void name(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, \
            CBLAS_DIAG diag, int m, int n, Scalar alpha, const T* a, int lda, T* b, int ldb);
#define TILEBLAS_GEMV(name, T, Scalar)                                                          \
  void name(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans, int m, int n, Scalar alpha, const T* a, \
            int lda, const T* x, int incx, Scalar beta, T* y, int incy);
#define TILEBLAS_SYMV(name, T, Scalar)                                                      \
  void name(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, Scalar alpha, const T* a, int lda, \
            const T* x, int incx, Scalar beta, T* y, int incy);
#define TILEBLAS_TRSV(name, T)                                                                   \
  void name(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, CBLAS_DIAG diag, int n, \
            const T* a, int lda, T* x, int incx);
#define TILEBLAS_COPY(name, T) void name(int n, const T* x, int incx, T* y, int incy);

#define TILEBLAS_ROUTINES(p, T, Scalar)               \
  TILEBLAS_COPY(cblas_##p##copy, T)                   \
  TILEBLAS_GEMV(cblas_##p##gemv, T, Scalar)           \
  TILEBLAS_TRSV(cblas_##p##trsv, T)                   \
  TILEBLAS_GEMM(cblas_##p##gemm, T, Scalar)           \
  TILEBLAS_GEMMT(cblas_##p##gemmt, T, Scalar)         \
  TILEBLAS_GEMMT(cblas_##p##gemmtr, T, Scalar)        \
  TILEBLAS_SYMM(cblas_##p##symm, T, Scalar)           \
  TILEBLAS_SYRK(cblas_##p##syrk, T, Scalar)           \
  TILEBLAS_SYR2K(cblas_##p##syr2k, T, Scalar, Scalar) \
  TILEBLAS_TRMM(cblas_##p##trmm, T, Scalar)           \
  TILEBLAS_TRMM(cblas_##p##trsm, T, Scalar)

#define TILEBLAS_HERMITIAN_ROUTINES(p, Real)        \
  TILEBLAS_SYMV(cblas_##p##hemv, void, const void*) \
  TILEBLAS_SYMM(cblas_##p##hemm, void, const void*) \
  TILEBLAS_SYRK(cblas_##p##herk, void, Real)        \
  TILEBLAS_SYR2K(cblas_##p##her2k, void, const void*, Real)

TILEBLAS_ROUTINES(s, float, float)
TILEBLAS_ROUTINES(d, double, double)
TILEBLAS_ROUTINES(c, void, const void*)
TILEBLAS_ROUTINES(z, void, const void*)
TILEBLAS_SYMV(cblas_ssymv, float, float)
TILEBLAS_SYMV(cblas_dsymv, double, double)
TILEBLAS_HERMITIAN_ROUTINES(c, float)
TILEBLAS_HERMITIAN_ROUTINES(z, double)

#ifdef __cplusplus
}
#endif

#endif
#endif
