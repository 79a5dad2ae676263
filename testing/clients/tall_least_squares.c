/* An ordinary program that knows nothing of tileblas: tall_least_squares M N ROUTINE...
   Each ROUTINE, dgels or R's dqrls, solves a random M x N system whose solution is all ones. */
#include <math.h>
#include <string.h>

#include "testing/clients/timed_client.h"

void dgels_(const char* trans, const int* m, const int* n, const int* nrhs, double* a,
            const int* lda, double* b, const int* ldb, double* work, const int* lwork, int* info,
            size_t length);
void dqrls_(double* a, const int* m, const int* n, double* b, const int* nrhs, const double* tol,
            double* x, double* residuals, double* effects, int* rank, int* pivots, double* qraux,
            double* work);

/* Leaves the solution at the top of b, and returns whether it found one. */
typedef int Solver(int m, int n, double* a, double* b, double* work);

enum { work_per_column = 256 };

static int by_dgels(int m, int n, double* a, double* b, double* work) {
  int info = -1;
  dgels_("N", &m, &n, &(int){1}, a, &m, b, &m, work, &(int){work_per_column * n}, &info, 1);
  return info == 0;
}

#ifdef HAS_R
static int by_dqrls(int m, int n, double* a, double* b, double* work) {
  double* x = work;
  double* qraux = x + n;
  double* residuals = qraux + n;
  double* effects = residuals + m;
  int* pivots = malloc((size_t)n * sizeof *pivots);
  for (int j = 0; j < n; ++j) pivots[j] = j + 1;
  int rank = 0;
  dqrls_(a, &m, &n, b, &(int){1}, &(double){1e-7}, x, residuals, effects, &rank, pivots, qraux,
         effects + m);
  memcpy(b, x, (size_t)n * sizeof *x);
  free(pivots);
  return rank == n;
}
#endif

static Solver* solver_named(const char* name) {
#ifdef HAS_R
  if (strcmp(name, "dqrls") == 0) return by_dqrls;
#endif
  return strcmp(name, "dgels") == 0 ? by_dgels : NULL;
}

static int solves(const char* name, size_t m, size_t n) {
  enum { seed = 1 };
  double* a = random_values(m * n, seed);
  double* b = random_values(m, 0);
  double* work = random_values(2 * m + work_per_column * n, 0);
#pragma omp parallel for
  for (size_t i = 0; i < m; ++i) {
    b[i] = 0;
    for (size_t j = 0; j < n; ++j) b[i] += random_value(i + j * m, seed);
  }

  const double start = seconds(CLOCK_MONOTONIC);
  const int has_solved = solver_named(name)((int)m, (int)n, a, b, work);
  const double elapsed = seconds(CLOCK_MONOTONIC) - start;

  double error = 0;
  for (size_t j = 0; j < n; ++j) error = fmax(error, isnan(b[j]) ? INFINITY : fabs(b[j] - 1));
  printf("%s: %.3f s, %.2f TFLOP/s, largest error %.1e\n", name, elapsed,
         2e-12 * (double)(n * n) * ((double)m - (double)n / 3) / elapsed, error);
  free(a);
  free(b);
  free(work);
  return has_solved && error < 1e-10;
}

int main(int argc, char** argv) {
  const int m = argc > 3 ? (int)strtol(argv[1], NULL, 10) : 0;
  const int n = argc > 3 ? (int)strtol(argv[2], NULL, 10) : 0;
  int is_valid = n > 0 && m >= n;
  for (int i = 3; i < argc; ++i) is_valid &= solver_named(argv[i]) != NULL;
  if (!is_valid) {
    fputs("usage: tall_least_squares M N dgels|dqrls... (M >= N; dqrls needs a build with R)\n",
          stderr);
    return 2;
  }
  int right = 1;
  for (int i = 3; i < argc; ++i) right &= solves(argv[i], (size_t)m, (size_t)n);
  puts(right ? "right" : "WRONG");
  return !right;
}
