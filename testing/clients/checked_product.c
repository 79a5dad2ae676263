#include "testing/clients/checked_product.h"

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void require(int condition, const char* complaint) {
  if (condition) return;
  fprintf(stderr, "%s\n", complaint);
  _exit(1);
}

int run_scenario(const struct Scenario* scenarios, int argc, char** argv) {
  for (; argc == 2 && scenarios->name != NULL; ++scenarios) {
    if (strcmp(argv[1], scenarios->name) == 0) {
      scenarios->run();
      return 0;
    }
  }
  fprintf(stderr, "usage: %s SCENARIO\n", argv[0]);
  return 2;
}

void multiply(int n) {
  const size_t side = (size_t)n;
  double* a = calloc(3 * side * side, sizeof *a);
  if (a == NULL) abort();
  multiply_in(a, n, 2);
  free(a);
}

void multiply_in(double* memory, int n, double beta) {
  const size_t side = (size_t)n;
  double* a = memory;
  double* b = a + side * side;
  double* c = b + side * side;
  /* With A(i, l) = i + l and B(l, j) = j - l, the product has a closed form. */
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < n; ++i) {
      a[i + j * side] = i + j;
      b[i + j * side] = j - i;
      c[i + j * side] = i;
    }
  }
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, beta, c, n);
  const double sum = n * (n - 1.0) / 2;
  const double sum_of_squares = sum * (2 * n - 1) / 3;
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < n; ++i) {
      const double product = (double)n * i * j + (j - i) * sum - sum_of_squares;
      require(c[i + j * side] == product + beta * i, "wrong product");
    }
  }
}
