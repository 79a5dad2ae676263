"""MKL's names without an underscore, GEMM3M and batches."""

import platform
import re
import unittest

from harness import COMMAND, FORCED, ProcessTest, needs

# A small MKL: aliases of dgemm_, and a batch that says how it was called.
MKL = """
#include <stdint.h>
#include <stdio.h>
typedef INT I;
I isamax_(const I* n) { return *n > 0; }
static void product(I m, I n, I k, double alpha, const double* a, I lda, const double* b, I ldb,
                    double beta, double* c, I ldc) {
  for (I j = 0; j < n; ++j)
    for (I i = 0; i < m; ++i) {
      double sum = 0;
      for (I l = 0; l < k; ++l) sum += a[i + l * lda] * b[l + j * ldb];
      c[i + j * ldc] = alpha * sum + (beta == 0 ? 0 : beta * c[i + j * ldc]);
    }
}
void dgemm_(char* x, char* y, I* m, I* n, I* k, double* alpha, double* a, I* lda, double* b, I* ldb,
            double* beta, double* c, I* ldc) {
  product(*m, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c, *ldc);
}
void dgemm() __attribute__((alias("dgemm_"))), DGEMM() __attribute__((alias("dgemm_")));
void cblas_dgemm_batch(int layout, int* x, int* y, I* m, I* n, I* k, double* alpha, double** a,
                       I* lda, double** b, I* ldb, double* beta, double** c, I* ldc, I groups,
                       I* sizes) {
  printf("batch");
  for (I g = 0; g < groups; ++g) {
    printf(" %dx%d", (int)sizes[g], (int)m[g]);
    for (I i = 0; i < sizes[g] && m[g] >= 0; ++i)
      product(m[g], n[g], k[g], alpha[g], *a++, lda[g], *b++, ldb[g], beta[g], *c++, ldc[g]);
  }
  puts("");
}
"""

ONES = """
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
typedef INT I;
static double* ones(int count) {
  double* x = malloc(count * sizeof *x);
  while (count-- > 0) x[count] = 1;
  return x;
}
"""

BARE = """
void dgemm(), DGEMM();
int main(void) {
  I n = 40, tiny = 2;
  double *a = ones(1600), *c = ones(1600), one = 1;
  dgemm("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, c, &n);
  DGEMM("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, c, &n);
  DGEMM("N", "N", &tiny, &tiny, &tiny, &one, a, &n, a, &n, &one, c, &n);
  printf("%g %g\\n", c[0], c[1599]);
}
"""

# Its arguments are a size and a count for each group.
BATCH = """
void cblas_dgemm_batch();
int main(int count, char** words) {
  I groups = count / 2, n[9], sizes[9], all = 0;
  int plain[9];
  double alpha[9], beta[9], *a[99], *c[99], want[99];
  for (int g = 0; g < groups; ++g) {
    n[g] = atoi(words[2 * g + 1]), sizes[g] = atoi(words[2 * g + 2]);
    plain[g] = 111, alpha[g] = g + 2, beta[g] = g;
    for (int i = 0; i < sizes[g]; ++i, ++all) {
      a[all] = ones(1600), c[all] = ones(1600), a[all][0] = all;
      want[all] = alpha[g] * (all * all + n[g] - 1) + beta[g];
    }
  }
  cblas_dgemm_batch(102, plain, plain, n, n, n, alpha, a, n, a, n, beta, c, n, groups, sizes);
  int wrong = 0;
  while (all-- > 0) wrong += c[all][0] != want[all];
  printf("%d wrong\\n", wrong);
}
"""

FROM_SIZE_20 = FORCED | {"TILEBLAS_OFFLOAD": 20}


class Names(ProcessTest):
    def on_mkl(self, source, bits=32):
        width = f"-DINT=int{bits}_t"
        return self.build("program", ONES + source, width, self.library("mkl.so", MKL, width))


class Bare(Names):
    @needs(COMMAND.exists(), "libcli11-dev and nlohmann-json3-dev")
    @unittest.skipUnless(platform.machine() == "x86_64", "MKL is only for x86-64")
    def test_mkls_names_are_offloaded_on_request(self):
        for bits in (32, 64):
            command = [COMMAND, "run", "--mkl-names", "--", self.on_mkl(BARE, bits)]
            run = self.launch(command, FROM_SIZE_20, preload=None)
            self.assertEqual((run.stdout, run.counts()), ("83 81\n", {"offloaded": 2, "small": 1}))

    def test_by_default_such_a_name_stays_the_programs_own(self):
        own = """int dgemm(int x) { return x + 1; }
        int (*DGEMM)(int);
        int twice(int x) { DGEMM = dgemm; return dgemm(DGEMM(x)); }"""
        source = 'int twice(int); int main(void) { printf("%d", twice(5)); }'
        run = self.launch([self.program(source, self.library("own.so", own))], FORCED)
        self.assertEqual((run.stdout, run.reports), ("7", []))


class Batches(Names):
    def test_a_small_batch_passes_through_whole(self):
        run = self.launch([self.on_mkl(BATCH), 3, 4, 5, 2], FROM_SIZE_20)
        self.assertEqual((run.stdout, run.counts()), ("batch 4x3 2x5\n0 wrong\n", {"small": 6}))
        self.assertEqual(run.report["routines"]["dgemm"]["flops"], 2 * (4 * 3**3 + 2 * 5**3))

    def test_large_members_are_offloaded_and_small_groups_stay_together(self):
        for bits in (32, 64):
            run = self.launch([self.on_mkl(BATCH, bits), 3, 4, 40, 3, 9, 0, 5, 2], FROM_SIZE_20)
            self.assertEqual(run.stdout, "batch 4x3\nbatch 2x5\n0 wrong\n")
            self.assertEqual(run.counts(), {"offloaded": 3, "small": 6})

    def test_an_invalid_batch_is_the_librarys_to_judge(self):
        for bad in ([-1, 1], [5, -1]):
            run = self.launch([self.on_mkl(BATCH), 40, 1, *bad], FROM_SIZE_20)
            self.assertTrue(run.stdout.startswith(f"batch 1x40 {bad[1]}x{bad[0]}\n"), run.stdout)
            self.assertEqual(list(run.counts()), ["invalid"])

    def test_a_library_whose_batches_call_us_back_is_counted_once(self):
        inner = re.search(r"product\(m\[g.*\)", MKL)[0]
        call = 'dgemm_("N", "N", m, n, k, alpha, *a++, lda, *b++, ldb, beta, *c++, ldc)'
        library = self.library("mkl.so", MKL.replace(inner, call), "-DINT=int")
        program = self.build("program", ONES + BATCH, "-DINT=int", library)
        self.assertEqual(self.launch([program, 3, 4], FROM_SIZE_20).counts(), {"small": 4})
        run = self.launch([program, 3, 4, 40, 1], FROM_SIZE_20)
        self.assertEqual(run.counts(), {"small": 4, "offloaded": 1})

    def test_with_a_blas_that_has_no_batches(self):
        flags = ["-DINT=int", "-lopenblas", "-fPIC"]
        source = BATCH.replace(
            "void cblas_dgemm_batch();", "__attribute__((weak)) void cblas_dgemm_batch();"
        )
        run = self.launch([self.build("program", ONES + source, *flags), 3, 4, 40, 2], FROM_SIZE_20)
        self.assertEqual((run.stdout, run.counts()), ("0 wrong\n", {"offloaded": 2, "small": 4}))


class ThreeM(ProcessTest):
    def test_it_is_a_gemm(self):
        source = """int main(void) {
          static double a[2 * 1600], c[2 * 1600], one[2] = {1}, zero[2];
          for (int i = 0; i < 1600; ++i) a[2 * i] = 1, a[2 * i + 1] = 2;
          for (int n = 40; n > 0; n -= 38) {
            cblas_zgemm3m(CblasRowMajor, CblasNoTrans, CblasTrans, n, n, n, one, a, n, a, n, zero,
                          c, n);
            printf("%g %g ", c[2], c[3]);
          }
        }"""
        run = self.launch([self.program(source)], FROM_SIZE_20)
        self.assertEqual(run.stdout, "-120 160 -6 8 ")
        self.assertEqual(run.counts("zgemm"), {"offloaded": 1, "small": 1})
