/* An ordinary CBLAS program that knows nothing of tileblas: square_dgemm N [CALLS [SPREAD [GAP]]].
   It multiplies random malloc'ed matrices, checks the product, and prints what the calls cost. */
#include <cblas.h>
#include <math.h>

#include "testing/clients/timed_client.h"

/* y = matrix * x, for a row-major matrix. */
static void apply(size_t n, const double* matrix, const double* x, double* y) {
#pragma omp parallel for
  for (size_t i = 0; i < n; ++i) {
    double sum = 0;
    for (size_t j = 0; j < n; ++j) sum += matrix[i * n + j] * x[j];
    y[i] = sum;
  }
}

/* The rows in which C * x differs from A * (B * x) by more than rounding, for a random x. */
static size_t wrong_rows(size_t n, const double* a, const double* b, const double* c) {
  double* x = random_values(4 * n, 4);
  double* bx = x + n;
  double* abx = bx + n;
  double* cx = abx + n;
  apply(n, b, x, bx);
  apply(n, a, bx, abx);
  apply(n, c, x, cx);
  size_t wrong = 0;
  for (size_t i = 0; i < n; ++i) wrong += !(fabs(cx[i] - abx[i]) <= 1e-15 * pow((double)n, 1.5));
  free(x);
  return wrong;
}

/* Scales A's columns up and B's rows down by as much as 2^spread, which keeps their product. Large
   elements then meet only small ones. */
static void unbalance(size_t n, double* a, double* b, size_t spread) {
  double* scales = random_values(n, 5);
  for (size_t k = 0; k < n; ++k) scales[k] = ldexp(1, (int)(k % (spread + 1)));
#pragma omp parallel for
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < n; ++j) {
      a[i * n + j] *= scales[j];
      b[i * n + j] /= scales[i];
    }
  }
  free(scales);
}

/* Likewise, but in only one of every `gap` rows of A, whose large elements meet zeros. */
static void unbalance_a_few_rows(size_t n, double* a, double* b, int spread, size_t gap) {
  for (size_t k = 0; k < n; k += gap) {
    for (size_t i = 0; i < n; i += gap) a[i * n + k] = ldexp(a[i * n + k], spread);
    for (size_t j = 0; j < n; ++j) b[k * n + j] = 0;
  }
}

int main(int argc, char** argv) {
  const int n = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
  const int calls = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
  const int spread = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0;
  const int gap = argc > 4 ? (int)strtol(argv[4], NULL, 10) : 0;
  if (n < 1 || calls < 1 || spread < 0 || gap < 0) {
    fputs("usage: square_dgemm N [CALLS [SPREAD [GAP]]]\n", stderr);
    return 2;
  }
  const size_t count = (size_t)n * (size_t)n;
  double* a = random_values(count, 1);
  double* b = random_values(count, 2);
  double* c = random_values(count, 3);
  if (gap > 0) {
    unbalance_a_few_rows((size_t)n, a, b, spread, (size_t)gap);
  } else if (spread > 0) {
    unbalance((size_t)n, a, b, (size_t)spread);
  }

  for (int call = 0; call < calls; ++call) {
    const double start = seconds(CLOCK_MONOTONIC);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
    const double elapsed = seconds(CLOCK_MONOTONIC) - start;
    printf("%.3f s, %.2f TFLOP/s\n", elapsed, 2e-12 * (double)count * n / elapsed);
  }

  const double busy = seconds(CLOCK_PROCESS_CPUTIME_ID);
  nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
  printf("%.2f ms of CPU in 200 ms of rest\n", 1e3 * (seconds(CLOCK_PROCESS_CPUTIME_ID) - busy));

  print_host_memory_beyond(3 * count);

  const size_t wrong = wrong_rows((size_t)n, a, b, c);
  puts(wrong == 0 ? "right" : "WRONG");
  free(a);
  free(b);
  free(c);
  return wrong != 0;
}
