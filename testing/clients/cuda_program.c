/* A program that uses CUDA itself around its BLAS calls: cuda_program NAME. Status 0 means right.
 */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "testing/clients/checked_product.h"
#include "tileblas/cblas.h"
#include "tileblas/tileblas.h"

static size_t free_bytes(void) {
  size_t free = 0;
  size_t total = 0;
  require(cudaMemGetInfo(&free, &total) == cudaSuccess, "cudaMemGetInfo failed");
  return free;
}

static void keeps_its_last_error(void) {
  void* memory = NULL;
  require(cudaMalloc(&memory, (size_t)1 << 60) == cudaErrorMemoryAllocation, "no error to keep");
  multiply(200);
  require(cudaGetLastError() == cudaErrorMemoryAllocation, "the last error changed");
}

void dgesv_(const int* n, const int* nrhs, double* a, const int* lda, int* pivots, double* b,
            const int* ldb, int* info);

/* Every unknown is 1. The large elements are on the antidiagonal, so rows have to be swapped. */
static void solve(int n) {
  const size_t order = (size_t)n;
  double* a = malloc(order * order * sizeof *a);
  double* x = calloc(order, sizeof *x);
  int* pivots = malloc(order * sizeof *pivots);
  for (size_t j = 0; j < order; ++j) {
    for (size_t i = 0; i < order; ++i) {
      a[i + j * order] = i + j + 1 == order ? 8.0 * n : (double)((3 * i + i * j) % 7) - 3;
      x[i] += a[i + j * order];
    }
  }
  int info = -1;
  dgesv_(&n, &(int){1}, a, &n, pivots, x, &n, &info);
  require(info == 0, "dgesv failed");
  for (size_t i = 0; i < order; ++i) require(fabs(x[i] - 1) < 1e-10, "a wrong solution");
  free(a);
  free(x);
  free(pivots);
}

static atomic_int is_done;
static void (*repeated)(int n);

static void* repeat_until_done(void* unused) {
  while (!is_done) repeated(600);
  return unused;
}

/* With small tiles the other thread is inside a call nearly all the time. */
static void in_mid_call(void (*call)(int n), void (*disturb)(void)) {
  call(200);
  repeated = call;
  pthread_t thread;
  pthread_create(&thread, NULL, repeat_until_done, NULL);
  usleep(100000);
  disturb();
  usleep(100000);
  is_done = 1;
  pthread_join(thread, NULL);
  call(200);
}

static void reset(void) {
  free_bytes();
  require(cudaDeviceReset() == cudaSuccess, "cudaDeviceReset failed");
}

static void raise_sticky_error(void) {
  cublasHandle_t handle = NULL;
  const double two = 2;
  require(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS, "cublasCreate failed");
  cublasDscal(handle, 1000, &two, (double*)256, 1);
  require(cudaDeviceSynchronize() == cudaErrorIllegalAddress, "the error was not raised");
}

static void resets(void) {
  multiply(200);
  reset();
  in_mid_call(multiply, reset);
}

static void faults(void) { in_mid_call(multiply, raise_sticky_error); }

static void faults_in_a_solve(void) { in_mid_call(solve, raise_sticky_error); }

static void releases(void) {
  const size_t slack = (size_t)16 << 20;
  const size_t before = free_bytes();
  for (int round = 0; round < 3; ++round) {
    multiply(2000);
    require(free_bytes() + slack < before, "no device memory was in use");
    tileblas_release();
    require(free_bytes() + slack > before, "device memory was not returned");
  }
}

static void multiply_both_ways(void* memory, int n) {
  for (int beta = 0; beta < 2; ++beta) multiply_in(memory, n, beta);
}

static void pins_its_arrays(void) {
  const int n = 1501;
  const size_t bytes = 3 * sizeof(double) * (size_t)n * (size_t)n;
  void* memory = NULL;
  require(cudaMallocHost(&memory, bytes) == cudaSuccess, "cudaMallocHost failed");
  multiply_both_ways(memory, n);
  require(cudaMallocManaged(&memory, bytes, cudaMemAttachGlobal) == cudaSuccess,
          "no managed memory");
  multiply_both_ways(memory, n);

  /* Ranges that end in the middle of tiles, with and without a gap between them. */
  const size_t piece = (size_t)10 << 20;
  char* plain = aligned_alloc(piece / 10, 6 * piece);
  for (size_t i = 0; i < 5; i += i == 1 ? 2 : 1) {
    require(cudaHostRegister(plain + i * piece, piece, 0) == cudaSuccess,
            "cudaHostRegister failed");
  }
  multiply_both_ways(plain, n);
}

/* The GPU writes the matrix between products, through pages that were pinned before the first. */
static void fills_its_matrix(void) {
  enum { N = 1024 };
  const size_t bytes = sizeof(double) * N * N;
  double* a = memset(aligned_alloc(bytes, bytes), 0, bytes);
  double* corner = a + (size_t)N * (N / 2);
  double* on_card = NULL;
  require(cudaHostRegister(corner, 4096, 0) == cudaSuccess, "cudaHostRegister failed");
  require(cudaMalloc((void**)&on_card, sizeof *on_card) == cudaSuccess, "cudaMalloc failed");
  double x[N] = {[N / 2] = 1}, y[N];
  for (int step = 1; step < 5; ++step) {
    const double value = step;
    cudaMemcpy(on_card, &value, sizeof value, cudaMemcpyHostToDevice);
    cudaMemcpy(corner, on_card, sizeof value, cudaMemcpyDeviceToHost);
    cblas_dgemv(CblasColMajor, CblasNoTrans, N, N, 1, a, N, x, 1, 0, y, 1);
    require(y[0] == value, "a stale operand");
  }
}

/* Holds all but 1 GiB of the card until its input ends. */
static void hoards(void) {
  void* memory = NULL;
  require(cudaMalloc(&memory, free_bytes() - ((size_t)1 << 30)) == cudaSuccess,
          "cudaMalloc failed");
  puts("holding");
  fflush(stdout);
  getchar();
}

int main(int argc, char** argv) {
  const struct Scenario scenarios[] = {
      SCENARIO(keeps_its_last_error), SCENARIO(resets),   SCENARIO(faults),
      SCENARIO(faults_in_a_solve),    SCENARIO(releases), SCENARIO(pins_its_arrays),
      SCENARIO(fills_its_matrix),     SCENARIO(hoards),   {NULL, NULL}};
  return run_scenario(scenarios, argc, argv);
}
