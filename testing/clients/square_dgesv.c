/* An ordinary LAPACK program that knows nothing of tileblas: square_dgesv N [CALLS].
   It solves random systems in malloc'ed memory, checks each, and prints what the calls cost. */
#include <float.h>
#include <math.h>

#include "testing/clients/timed_client.h"

void dgesv_(const int* n, const int* nrhs, double* a, const int* lda, int* pivots, double* b,
            const int* ldb, int* info);

enum { seed_of_a = 1, seed_of_b = 2 };

/* HPL's measure, which it wants below 16: |Ax - b| / (eps * (|A| |x| + |b|) * n), in the maximum
   norm. */
static double scaled_residual(size_t n, const double* x) {
  double residual = 0, norm_a = 0, norm_x = 0, norm_b = 0;
#pragma omp parallel for reduction(max : residual, norm_a, norm_x, norm_b)
  for (size_t i = 0; i < n; ++i) {
    const double b = random_value(i, seed_of_b);
    double sum = -b, size = 0;
    for (size_t j = 0; j < n; ++j) {
      const double a = random_value(i + j * n, seed_of_a);
      sum += a * x[j];
      size += fabs(a);
    }
    residual = fmax(residual, isnan(sum) ? INFINITY : fabs(sum));
    norm_a = fmax(norm_a, size);
    norm_x = fmax(norm_x, fabs(x[i]));
    norm_b = fmax(norm_b, fabs(b));
  }
  return residual / (DBL_EPSILON / 2 * (norm_a * norm_x + norm_b) * (double)n);
}

static int solves(int n) {
  const size_t count = (size_t)n * (size_t)n;
  double* a = random_values(count, seed_of_a);
  double* x = random_values((size_t)n, seed_of_b);
  int* pivots = malloc((size_t)n * sizeof *pivots);
  int info = -1;

  const double start = seconds(CLOCK_MONOTONIC);
  dgesv_(&n, &(int){1}, a, &n, pivots, x, &n, &info);
  const double elapsed = seconds(CLOCK_MONOTONIC) - start;

  const double residual = scaled_residual((size_t)n, x);
  printf("%.3f s, %.2f TFLOP/s, scaled residual %.4f\n", elapsed,
         2e-12 / 3 * (double)count * n / elapsed, residual);
  free(a);
  free(x);
  free(pivots);
  return info == 0 && residual < 16;
}

int main(int argc, char** argv) {
  const int n = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
  const int calls = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
  if (n < 1 || calls < 1) {
    fputs("usage: square_dgesv N [CALLS]\n", stderr);
    return 2;
  }
  int right = 1;
  for (int call = 0; call < calls; ++call) right &= solves(n);
  print_host_memory_beyond((size_t)n * (size_t)n);
  puts(right ? "right" : "WRONG");
  return !right;
}
